"""A run's logs: files with one JSON object a line, each with its `step`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from retrorig.files import flush, make_folder, replacing

Row = dict[str, Any]


def _row(line: bytes) -> Row | None:
    """None for a line that is torn, by a crash or a write under way, or that is not ours."""
    with suppress(ValueError):
        if isinstance(row := json.loads(line), dict) and isinstance(row.get("step"), int):
            return row
    return None


def _lines(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        yield from file


def read_rows(path: Path) -> Iterator[Row]:
    return filter(None, map(_row, _lines(path)))


def cut_back(path: Path, steps: int, aside: Path) -> None:
    """Move what training logged after this step, and any torn line, to the end of `aside`."""

    def stays(line: bytes) -> bool:
        row = _row(line) if line.endswith(b"\n") else None
        return bool(row and (row["step"] <= steps or "event" in row or row.get("source") == "eval"))

    if all(map(stays, _lines(path))):
        return
    make_folder(aside.parent)
    with replacing(path) as scratch, scratch.open("wb") as kept:
        with aside.open("ab") as cut:
            for line in _lines(path):
                (kept if stays(line) else cut).write(line.removesuffix(b"\n") + b"\n")
        flush(aside)
