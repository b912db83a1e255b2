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


def main_script(
    scenario: Path, folders: Sequence[Path], scripts: Sequence[str], functions: Collection[str]
) -> str:
    """Each of `scripts` is taken from the first of these places that has it."""
    places = list(dict.fromkeys([scenario.parent, *folders]))
    if scenario.parent in folders:  # The user's script goes before the stock one beside it.
        places = list(folders)
    roots = [place.resolve() for place in places]

    def inside(path: Path) -> bool:
        return path.is_file() and any(map(path.resolve().is_relative_to, roots))

    def found(name: str) -> Path:
        if path := next(filter(inside, (place / name for place in places)), None):
            return path
        raise InputError(
            f"{scenario}: scripts: there is no file {name!r} within the game's folders. Put it, "
            f"and not a link to it, in {places[0]}."
        )

    paths = {name: found(name) for name in scripts}
    for place in places:  # What `dofile` may ask for.
        for path in filter(inside, place.glob("**/*.lua" if place in folders else "*.lua")):
            for name in (path.relative_to(place), path.absolute(), os.path.relpath(path)):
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
