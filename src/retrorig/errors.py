"""Errors whose message is meant for the user: each names the cause and the fix."""

import difflib
import operator
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any


class RetrorigError(Exception):
    """Something failed. The command line prints the message and exits with status 1."""


class InputError(RetrorigError, ValueError):
    """A name, value or file from the user is unusable. The command line exits with status 2."""


class ScriptError(RetrorigError):
    """A Lua script or a reward function failed in mid-episode. That costs only the worker."""


class WorkerError(RetrorigError):
    """A worker raised, died or missed its deadline."""


def did_you_mean(name: str, valid: Iterable[str], most: int = 1) -> str:
    """Return a sentence to append to a message, or nothing if no valid name is near."""
    spelled = {option.lower(): option for option in valid}
    near = difflib.get_close_matches(name.lower(), spelled, most)
    near = near or [option for option in spelled if len(name) > 2 and name.lower() in option][:most]
    return f" Did you mean {' or '.join(spelled[option] for option in near)}?" if near else ""


def checked_index(value: Any, count: int, what: str) -> int:
    with suppress(TypeError):
        if 0 <= (index := operator.index(value)) < count:
            return index
    raise InputError(f"There is no {what} {value}. Give an integer from 0 to {count - 1}.")


def checked_count(value: Any, name: str, least: int = 0, most: int | None = None) -> int:
    with suppress(TypeError):
        count = operator.index(value)
        if most is not None and count > most:
            raise InputError(f"{name} is over the limit of {most:,}. Give fewer.")
        if count >= least:
            return count
    raise InputError(f"{name} should be a whole number, {least} or more, not {value!r:.80}.")


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(f"{what} needs the '{extra}' extra. Run: pip install 'retrorig[{extra}]'")


@contextmanager
def needing_extra(what: str, extra: str, module: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != module:
            raise
        raise missing_extra(what, extra) from None


def check_format(found: object, supported: int, what: object) -> None:
    """Refuse a stored format that this release cannot know."""
    if type(found) is not int or not 1 <= found <= supported:
        raise InputError(
            f"{what} has format version {found!r}, and this retrorig reads versions up to "
            f"{supported}. Upgrade retrorig to open it."
        )
