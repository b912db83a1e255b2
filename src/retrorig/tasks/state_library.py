"""From references to states: names, paths, globs, and NAME@3 or NAME@1..8 for difficulties."""

import glob
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import cast

from retrorig.errors import InputError
from retrorig.fight.saved import SavedFight
from retrorig.files import natural_order
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.states import (
    MissingStateError,
    default_state,
    find_state,
    pack,
    state_files,
    without_tail,
)
from retrorig.records import State
from retrorig.tasks.provenance import Provenance

Reference = str | Path | State
_LEVELS = re.compile(r"(.+)@([0-9]{1,4})(?:\.\.([0-9]{1,4}))?")


class StateLibrary:
    """The states in use. Each is read and checked once, and no two share a name."""

    def __init__(self, game: Game | None, players: int = 1) -> None:
        """`players` chooses the default state."""
        self._game = game
        self._players = players
        self._rules = read_profile(game).fight if game else None
        self._provenance = Provenance()
        self._by_reference: dict[str, list[State]] = {}
        self._by_name: dict[str, State] = {}
        self.tried: set[str] = set()
        """The states that the emulator is known to survive."""

    def get(self, reference: Reference | None = None) -> State:
        """Return one state, by default the game's own."""
        first, *others = self._expand(reference)
        if others:
            raise InputError(f"{reference} means {1 + len(others)} states. Name one of them.")
        return first

    def get_all(self, references: Iterable[Reference] | str | Path | None) -> list[State]:
        """Return states in the order given, repeats included. Every bad one is reported."""
        states = []
        faults = []
        single = isinstance(references, str) or not isinstance(references, Iterable)
        for reference in cast(Iterable[Reference], [references] if single else references):
            try:
                states += self._expand(reference)
            except InputError as error:
                faults.append(str(error))
        if faults:
            raise InputError("\n".join(dict.fromkeys(faults)))
        return states or [self.get()]

    def note_for_two(self, state: State) -> None:
        """From now on, give this state of the library's as one with two human players."""
        self._by_name[state.name] = replace(state, noted_for_two=True)

    def derive(self, state: State, level: int) -> State:
        """Return the state with the CPU's difficulty changed."""
        if not (self._rules and self._rules.levels and state.packed):
            raise InputError(
                f"{state.name} has no difficulty to set: that needs a saved state of a game "
                "whose profile lists difficulty bytes."
            )
        saved = SavedFight(self._rules, state.payload)
        saved.set_difficulty(level)
        return replace(state, name=f"{state.name}@{level}", packed=pack(bytes(saved.payload)))

    def _expand(self, reference: Reference | None) -> list[State]:
        if isinstance(reference, State):
            return [self._keep(reference)]
        if not isinstance(reference, str | os.PathLike | None) or "\0" in str(reference):
            raise InputError(f"A state is a name or a path, and not {reference!r:.80}.")
        if self._game is None:
            if reference not in (None, "default"):
                raise InputError("Only Retro games have save states. Leave the states out.")
            return [State("default", b"")]
        key = str(default_state(self._game, self._players) if reference is None else reference)
        if key not in self._by_reference:
            found = [self._by_name[key]] if key in self._by_name else self._find(self._game, key)
            self._by_reference[key] = [self._keep(state) for state in found]
        return [self._by_name[state.name] for state in self._by_reference[key]]

    def _find(self, game: Game, reference: str) -> list[State]:
        """A reference is taken literally where it can be, so a file may have any name."""
        try:
            found = [find_state(game, reference)]
        except MissingStateError:
            if levels := _LEVELS.fullmatch(reference):
                low, high = sorted((int(levels[2]), int(levels[3] or levels[2])))
                bases = self._find(game, levels[1])
                return [self.derive(base, n) for base in bases for n in range(low, high + 1)]
            found = [find_state(game, match) for match in _matches(game, reference)]
            if not found:
                raise
        for state in found:
            self._check(game, state)
        return found

    def _check(self, game: Game, state: State) -> None:
        if not state.packed:
            return
        self._provenance.check(state, game, self._rules)
        if self._rules and self._rules.state:
            buttons = SavedFight(self._rules, state.payload).buttons
            if buttons == "unknown":
                problem = "in a way that the profile cannot follow, so attacks may be mixed up"
            elif buttons == "remapped" and not self._rules.confirmed:
                problem = "and retrorig follows it; `retrorig doctor --states` can confirm that"
            else:
                return
            warnings.warn(f"The state {state.name} remaps the buttons {problem}.", stacklevel=1)

    def _keep(self, state: State) -> State:
        name = state.name
        copy = 1
        while not self._same(self._by_name.setdefault(name, replace(state, name=name)), state):
            copy += 1
            name = f"{state.name}-{copy}"
        return self._by_name[name]

    def _same(self, one: State, other: State) -> bool:
        """A run's copy of a state is the same state, though its tail is zeroed."""
        if one.packed == other.packed or self._game is None:
            return True
        console = self._game.console.name
        return without_tail(one.payload, console) == without_tail(other.payload, console)


def _matches(game: Game, pattern: str) -> list[str]:
    """Return the game's states whose names match, or else the state files that do."""
    if not set(pattern) & set("*?["):
        return []
    names = [name for name in state_files(game) if fnmatchcase(name.lower(), pattern.lower())]
    paths = glob.iglob(str(Path(pattern).expanduser()), recursive=True)  # noqa: PTH207
    files = names or [path for path in paths if path.endswith((".state", ".state.gz"))]
    return sorted(files, key=natural_order)
