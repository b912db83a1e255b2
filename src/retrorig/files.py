"""Reading users' files within a limit, and writing ours whole or not at all."""

import io
import itertools
import json
import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from retrorig.errors import InputError

MIB = 1 << 20
TEXT_LIMIT_BYTES = MIB
SCRATCH_FILES = ".*.retrorig-*.part"
_MOST_DEPTH = 64
_MOST_BITS = 256
# tomllib needs time and memory by the square of the parts of a dotted key.
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{_MOST_DEPTH}}}")


def natural_order(name: str) -> list[int | str]:
    """Return a sort key that puts level2 before level10."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"([0-9]{1,18})", name))]


def free_name(name: str, taken: Container[str]) -> str:
    """Return the name, or else the first of name-2, name-3 and so on that is free."""
    names = (f"{name}-{copy}" if copy > 1 else name for copy in itertools.count(1))
    return next(one for one in names if one not in taken)


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """Return the contents of an ordinary file that is no larger than the limit."""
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


def as_text(data: bytes, source: object) -> str:
    """Decode UTF-8, or what a byte order mark names, with any line endings."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError:
        raise InputError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    return as_text(read_bytes(path, TEXT_LIMIT_BYTES), path)


def within_limits(value: Any, depth: int = 0) -> Any:
    """Return what a parser made, unless it is too deep to walk or has a number too long to show."""
    if depth > _MOST_DEPTH:
        raise RecursionError
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise OverflowError
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            within_limits(item, depth + 1)
    return value


def syntax_error(path: Path, language: str, text: str, error: object) -> InputError:
    """Return a parser's fault with its line quoted, which also shows what is invisible in it."""
    if isinstance(error, RecursionError):
        return InputError(f"{path} is nested too deeply. Check that it is the right file.")
    if isinstance(error, OverflowError) or "integer string conversion" in str(error):
        return InputError(f"{path} holds a number with too many digits. Mend that number.")
    if not text.strip():
        return InputError(f"{path} is empty. Save it again.")
    error = str(error).replace("<string>:", "line ")  # As json5 names a line.
    number = re.search(r"line ([0-9]{1,9})", error)
    lines = text.split("\n")[int(number[1]) - 1 :] if number else []
    line = f" Mend this line: {lines[0].strip(' ')!r:.120}" if lines else ""
    return InputError(f"{path} is not valid {language}: {error}.{line}")


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """Return the table of a text that is in the file at `path`."""
    try:
        if _DEEP_KEY.search(text):
            raise RecursionError
        return within_limits(tomllib.loads(text))
    except (ValueError, RecursionError, OverflowError) as error:
        raise syntax_error(path, "TOML", text, error) from None


def read_json(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        table = within_limits(json.loads(text))
    except (ValueError, RecursionError, OverflowError) as error:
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
    with naming(path), path.open("rb") as written:
        os.fsync(written.fileno())


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put `path` into a failed write's error, which names no file or only a scratch file."""
    try:
        yield
    except OSError as error:
        if not error.errno or (error.filename and not str(error.filename).endswith(".part")):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, which takes the place of `path` if the block succeeds.

    A named pipe or a device is not replaced: it is sent what was written.
    """
    if path.exists() and not path.is_file() and not path.is_dir():
        with naming(path), tempfile.TemporaryDirectory(prefix="retrorig-") as folder:
            yield (scratch := Path(folder, "output.part"))
            with scratch.open("rb") as written, path.open("wb") as pipe:
                shutil.copyfileobj(written, pipe)
        return
    scratch = scratch_beside(path)
    try:
        with naming(path):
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
    copy = 1
    target = path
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
        with naming(path):
            scratch.write_bytes(data)
            return publish_new(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)
