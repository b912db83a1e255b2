"""Reading users' files within a limit, and writing ours whole or not at all."""

import codecs
import itertools
import json
import os
import re
import tomllib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from retrorig.errors import InputError

MIB = 1 << 20
TEXT_LIMIT_BYTES = MIB
SCRATCH_FILES = ".*.retrorig-*.part"


def natural_order(name: str) -> list[int | str]:
    """A sort key that puts level2 before level10."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"([0-9]{1,18})", name))]


def free_name(name: str, taken: Container[str]) -> str:
    """The name, or else the first of name-2, name-3 and so on that is free."""
    names = (f"{name}-{copy}" if copy > 1 else name for copy in itertools.count(1))
    return next(one for one in names if one not in taken)


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """The contents of an ordinary file that is no larger than the limit."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Name the file itself.")
        if path.stat().st_size > limit_bytes:
            raise InputError(
                f"{path} is over the limit of {limit_bytes // MIB} MiB for this kind of file. "
                "Check that it is the right one."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    data = read_bytes(path, TEXT_LIMIT_BYTES)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return "\n".join(text.splitlines())


def syntax_error(path: Path, language: str, text: str, error: object) -> InputError:
    """The line is quoted, which also shows what is invisible in it, such as a no-break space."""
    if not text.strip():
        return InputError(f"{path} is empty. Save it again.")
    number = re.search(r"line ([0-9]+)", str(error))
    lines = text.split("\n")[int(number[1]) - 1 :] if number else []
    line = f" Mend this line: {lines[0].strip(' ')!r:.120}" if lines else ""
    return InputError(f"{path} is not valid {language}: {error}.{line}")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise syntax_error(path, "TOML", text, error) from None


def read_json(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        table = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise syntax_error(path, "JSON", text, error) from None
    if not isinstance(table, dict):
        raise InputError(f"{path} should hold a JSON object.")
    return table


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"Cannot make the folder {path}: {error.strerror}. Choose another."
        ) from None
    if not os.access(path, os.W_OK):
        raise InputError(f"The folder {path} cannot be written to. Choose another.")
    return path


def scratch_beside(path: Path) -> Path:
    return make_folder(path.parent) / f".{path.name[:100]}.retrorig-{os.getpid()}.part"


def flush(path: Path) -> None:
    with path.open("rb") as written:
        os.fsync(written.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write, which takes the place of `path` if the block succeeds."""
    scratch = scratch_beside(path)
    try:
        yield scratch
        flush(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def publish_new(scratch: Path, path: Path) -> Path:
    """Move a finished file to `path`, or to the first free name of name-2, name-3 and so on."""
    flush(scratch)
    copy, target = 1, path
    while not _claim(scratch, target):
        copy += 1
        target = path.with_stem(f"{path.stem}-{copy}")
    return target


def _claim(scratch: Path, target: Path) -> bool:
    try:
        os.link(scratch, target)  # Unlike a rename, it fails if the name is taken.
        scratch.unlink()
    except OSError:
        if os.path.lexists(target):
            return False
        scratch.replace(target)  # This file system has no links.
    return True


def write_new(path: Path, data: bytes) -> Path:
    scratch = scratch_beside(path)
    try:
        scratch.write_bytes(data)
        return publish_new(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)
