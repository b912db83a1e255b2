"""The moves that an environment plays: the profile's, as they were found to come out."""

import sys
from dataclasses import replace
from functools import cached_property

from retrorig.config.rules import Rules
from retrorig.emulator.core import Emulator
from retrorig.fight.saved import SavedFight
from retrorig.fight.specials import try_specials
from retrorig.games.known_moves import moves_path, needs_trying, read_moves, write_moves
from retrorig.games.roms import rom_facts
from retrorig.records import State


def untried_players(rules: Rules, state: State) -> dict[str, int]:
    """Return, by character, a state's human players whose specials are not settled."""
    if not (state.packed and any(needs_trying(rules, name) for name in rules.characters)):
        return {}
    saved = SavedFight(rules, state.payload, two_players=state.two_players)
    names = rules.character_names(saved.read)
    return {names[player]: player for player in saved.humans if needs_trying(rules, names[player])}


class Cast:
    """Tries a character's specials when the ROM first meets it, and remembers what works."""

    def __init__(self, emulator: Emulator, rules: Rules) -> None:
        self._emulator = emulator
        self.rules = rules
        """The rules, in which each character that was met is settled."""
        self._met: set[str] = set()

    @cached_property
    def _rom_sha(self) -> str:
        return rom_facts(self._emulator.rom)[0]

    def meet(self, state: State) -> None:
        """Settle a state's characters. The emulator may be anywhere afterwards."""
        if state.name in self._met:
            return
        self._met.add(state.name)
        for name, player in untried_players(self.rules, state).items():
            path = moves_path(self._rom_sha, self.rules, name)
            if not (moves := read_moves(path)):
                forced, self._emulator.forced = self._emulator.forced, None
                found = try_specials(self._emulator, self.rules, state, player)
                self._emulator.forced = forced
                if not found:
                    continue
                # Another worker may have finished first, and all should play the same moves.
                if not (moves := read_moves(path)):
                    write_moves(path, moves := found)
                    print(*(f"{note}\n" for note in moves.notes), sep="", end="", file=sys.stderr)
            settled = replace(self.rules.characters[name], specials=moves.specials, settled=True)
            self.rules = replace(self.rules, characters=self.rules.characters | {name: settled})
