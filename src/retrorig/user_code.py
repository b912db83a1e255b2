"""Importing the code that a setting names, and saying where it went wrong."""

import pkgutil
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from retrorig.errors import InputError

Code = str | Callable[..., Any]
OLD_GYM = (
    "retrorig follows Gymnasium, as stable-retro does, and not the old Gym: import gymnasium; let "
    "reset(self, *, seed=None, options=None) return (obs, info); and let step return "
    "(obs, reward, terminated, truncated, info), where done was one value."
)


def code_name(code: Any) -> str:
    """As a file or a flag would give it."""
    if isinstance(code, str):
        return code
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def imported(code: Code) -> Callable[..., Any]:
    if callable(code):
        return code
    if "" not in sys.path:
        sys.path.append("")  # A console script does not look in the current folder.
    try:
        found = pkgutil.resolve_name(code)
    except Exception as error:
        fix = "Give module:name, without .py, of a module that is in this folder or installed."
        if isinstance(error, ModuleNotFoundError) and error.name in ("gym", "retro"):
            fix = OLD_GYM
        elif "<" in code or code.startswith("__main__:"):
            fix = (
                "It was defined in a script, a notebook or a function. Pass it again in Python, "
                "under its setting's name, as in resume(run, network=...)."
            )
        raise InputError(f"Cannot import {code}: {described(error)}. {fix}") from None
    if not callable(found):
        raise InputError(f"{code} is {found!r:.80}. Name a function or a class.")
    return found


def described(error: BaseException) -> str:
    """The error, with its last line that is not in a library."""
    libraries = (Path(__file__).parent, Path(sys.prefix, "lib"), Path(sys.base_prefix, "lib"))
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not (frame.filename.startswith("<frozen") or _within(frame.filename, libraries))
    ]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {str(error).strip()}".removesuffix(": ") + where


def _within(file: str, folders: tuple[Path, ...]) -> bool:
    return any(map(Path(file).is_relative_to, folders))
