"""Showing a run in progress: a live panel on a terminal, plain lines elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.live import Live

from retrorig.cli.output import console, number, table

_PLAIN_EVERY_SECONDS = 10


def _cells(row: dict[str, Any]) -> dict[str, str]:
    return {
        "time": str(timedelta(seconds=round(row["seconds"]))),
        "step": f"{row['step']:,}",
        "steps/s": f"{row['steps_per_second']:.0f}",
        "games": str(row["games"]),
        "return": number(row["mean_return"]),
        "epsilon": number(row["epsilon"], ".3f"),
        "loss": number(row.get("loss"), ".4f"),
    }


@contextmanager
def progress_display(stderr: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    out = console(stderr)
    if out.is_terminal:
        with Live("Starting...", console=out, auto_refresh=False) as live:
            live.refresh()

            def redraw(row: dict[str, Any]) -> None:
                cells = _cells(row)
                live.update(table(list(cells), [list(cells.values())]), refresh=True)

            yield redraw
        return
    due = 0.0

    def print_line(row: dict[str, Any]) -> None:
        nonlocal due
        if row["seconds"] >= due:
            due = row["seconds"] + _PLAIN_EVERY_SECONDS
            out.print("  ".join(f"{name} {cell}" for name, cell in _cells(row).items()))

    yield print_line
