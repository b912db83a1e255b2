"""The one Lua program that the core runs: a scenario's scripts, as text, inside sandbox.lua."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from retrorig.errors import InputError
from retrorig.files import read_text

SANDBOX = Path(__file__).with_name("sandbox.lua")


def _quoted(text: object) -> str:
    return '"' + "".join(f"\\{byte:03d}" for byte in os.fsencode(str(text))) + '"'


def _listed(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _places(scenario: Path, folders: Sequence[Path]) -> list[Path]:
    """List where scripts are looked for. The user's goes before the stock one beside a scenario."""
    return list(folders) if scenario.parent in folders else [scenario.parent, *folders]


def _is_inside(path: Path, places: Sequence[Path]) -> bool:
    return path.is_file() and any(path.resolve().is_relative_to(one.resolve()) for one in places)


def _lua_files(place: Path, places: Sequence[Path], folders: Sequence[Path]) -> list[Path]:
    found = place.glob("**/*.lua" if place in folders else "*.lua")
    return [path for path in found if _is_inside(path, places)]


def script_files(
    scenario: Path, folders: Sequence[Path], scripts: Sequence[str]
) -> dict[str, Path]:
    """Return, by name, a scenario's `scripts` and whatever else they may ask `dofile` for."""
    places = _places(scenario, folders)
    paths = {}
    for name in scripts:
        tried = (place / one for one in (name, Path(name).name) for place in places)
        found = (path for path in tried if _is_inside(path, places))
        if not (path := next(found, None)):
            raise InputError(
                f"{scenario}: scripts: there is no file {name!r} within the game's folders. Put "
                f"it, and not a link to it, in {places[0]}."
            )
        paths[name] = path
    for place in places:
        for path in _lua_files(place, places, folders):
            paths.setdefault(str(path.relative_to(place)), path)
    return paths


def main_script(
    scenario: Path, folders: Sequence[Path], scripts: Sequence[str], functions: Collection[str]
) -> str:
    """Return the program. In it, a file also goes by its path, absolute or from this folder."""
    paths = script_files(scenario, folders, scripts)
    places = _places(scenario, folders)
    for path in (path for place in places for path in _lua_files(place, places, folders)):
        for name in (path.absolute(), os.path.relpath(path)):
            paths.setdefault(str(name), path)
    files = (
        f"[{_quoted(name)}] = {_listed([_quoted(path), _source(path, name in scripts)])}"
        for name, path in paths.items()
    )
    named = (_listed(map(_quoted, names)) for names in (scripts, sorted(functions)))
    return f"retrorig_run({_quoted(scenario)}, {_listed(files)}, {', '.join(named)})"


def _source(path: Path, required: bool) -> str:
    try:
        return _quoted(read_text(path))
    except InputError:
        if required:
            raise
        return "nil"
