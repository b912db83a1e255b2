"""Telling which game a state is of. Nothing in a state names its ROM, so this goes by clues."""

from functools import cached_property

from retrorig.config.rules import Rules
from retrorig.errors import InputError
from retrorig.fight.saved import SavedFight
from retrorig.games.catalog import Game, all_games, name_key
from retrorig.games.profiles import read_profile
from retrorig.games.roms import game_facts
from retrorig.games.states import read_note
from retrorig.records import State


class Provenance:
    """The clues, strongest first: our note beside it, a signature in its RAM, and its folder."""

    @cached_property
    def _games(self) -> dict[str, Game]:
        return all_games()

    @cached_property
    def _signed(self) -> list[tuple[Game, Rules]]:
        found = []
        for game in self._games.values():
            try:
                rules = read_profile(game).fight
            except InputError:  # That is reported when its own game is played.
                continue
            if rules and rules.signature:
                found.append((game, rules))
        return found

    def guess(self, state: State) -> Game | None:
        if noted := self._games.get(name_key(str(read_note(state).get("game")))):
            return noted
        folder = self._games.get(name_key(state.path.parent.name)) if state.path else None
        payload = state.payload
        signed = [game for game, rules in self._signed if SavedFight(rules, payload).has_signature]
        return signed[0] if signed and folder not in signed else folder

    def check(self, state: State, game: Game, rules: Rules | None) -> None:
        """Refuse a state that can be told to be of another game."""
        note = read_note(state)
        if note.get("rom_sha1") and game.hashes:
            if note["rom_sha1"] not in game.hashes and note["rom_sha1"] != game_facts(game)[0]:
                rom = f"{note.get('game')} (ROM {note['rom_sha1']}), as the note beside it says"
                raise _foreign(state, f"was saved from {rom}", game)
            return
        signed = rules and rules.signature
        if rules and signed and SavedFight(rules, state.payload).has_signature:
            return
        other = self.guess(state)
        if other and other.name != game.name and not set(other.hashes) & set(game.hashes):
            if signed or game.hashes or other.console != game.console:
                raise _foreign(state, f"is of {other.name}", game)
        elif signed:
            raise _foreign(state, "lacks the game's signature in its RAM", game)


def _foreign(state: State, why: str, game: Game) -> InputError:
    return InputError(
        f"The state {state.path or state.name} {why}. Use a state saved from {game.name}, "
        "or name its own game with --game."
    )
