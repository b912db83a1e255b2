"""Printing. Users' text is never read as markup."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 1000  # A log or a pipe wants each row on one line.
    return made


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        made.add_column(Text(heading), overflow="fold")
    for row in rows:
        made.add_row(*(Text(str(cell)) for cell in row))
    return made


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def number(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)


def warn_of_identical(count: int, episodes: int) -> None:
    if count:
        print(
            f"warning: {count} of {episodes} episodes are identical to another, so the figures are "
            "less certain than they look. Raise --noop-max-frames, --sticky-probability or "
            "--eval-epsilon.",
            file=sys.stderr,
        )
