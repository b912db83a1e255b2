"""Showing a run in progress: a live panel on a terminal, plain lines elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Group
from rich.live import Live

from retrorig.cli.output import console, number, table
from retrorig.files import natural_order

_PLAIN_EVERY_SECONDS = 10
_MOST_STATES = 16


def _cells(row: dict[str, Any]) -> dict[str, str]:
    trained = row.get("mean_trained_return")
    return {
        "time": str(timedelta(seconds=round(row["seconds"]))),
        "step": f"{row['step']:,}",
        "steps/s": f"{row['steps_per_second']:.0f}",
        "episodes": str(row["games"]),
        "return": number(row["mean_return"]),
        **({} if trained is None else {"trained on": number(trained)}),
        **({"epsilon": number(row["epsilon"], ".3f")} if "epsilon" in row else {}),
        "loss": number(row.get("loss"), ".4f"),
    }


def _states(row: dict[str, Any]) -> list[tuple[str, str, str, str, str]]:
    """A row per state. Of very many, those being played are shown, and those played last."""
    workers: dict[str, list[str]] = {}
    for worker, state in enumerate(row["playing"]):
        workers.setdefault(state, []).append(f"{worker}{'*' * (worker in row['pinned'])}")
    unplayed = {"games": 0, "win_rate": None, "mean_return": None}
    figures = dict.fromkeys(workers, unplayed) | row["states"]
    idle = [state for state in reversed(figures) if state not in workers]
    return [
        (
            state,
            " ".join(workers.get(state, ())),
            str(figures[state]["games"]),
            number(figures[state]["win_rate"], ".0%"),
            number(figures[state]["mean_return"]),
        )
        for state in sorted([*workers, *idle][: max(_MOST_STATES, len(workers))], key=natural_order)
    ]


@contextmanager
def progress_display(stderr: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    out = console(stderr)
    if out.is_terminal:
        with Live("Starting...", console=out, auto_refresh=False) as live:
            live.refresh()

            def redraw(row: dict[str, Any]) -> None:
                cells = _cells(row)
                states = table(
                    ("state", "workers (* pinned)", "episodes", "won", "return"), _states(row)
                )
                live.update(
                    Group(table(list(cells), [list(cells.values())]), "", states), refresh=True
                )

            yield redraw
        return
    due = 0.0

    def print_line(row: dict[str, Any]) -> None:
        nonlocal due
        if row["seconds"] >= due:
            due = row["seconds"] + _PLAIN_EVERY_SECONDS
            out.print("  ".join(f"{name} {cell}" for name, cell in _cells(row).items()))
            shown = (
                f"{state} [{workers}] {mean_return if won == '-' else f'won {won}'}"
                for state, workers, _, won, mean_return in _states(row)
            )
            out.print("  " + "  ".join(shown), soft_wrap=True)

    yield print_line
