"""Choosing among a fighter's states by what their bytes say."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from retrorig.config.matchups import CHOOSERS, MatchupConfig
from retrorig.config.rules import Rules
from retrorig.config.run import Config
from retrorig.errors import InputError, did_you_mean
from retrorig.fight.saved import SavedFight
from retrorig.files import natural_order
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.states import state_files
from retrorig.records import State
from retrorig.tasks.facts import retro_game
from retrorig.tasks.opening import OpenGame
from retrorig.tasks.state_library import StateLibrary


@dataclass(frozen=True)
class _Fight:
    reference: str
    character: str
    opponent: str
    level: int | None
    """None between two humans."""
    is_later: bool
    """Past the first opponent, where a difficulty cannot be set with confidence."""


def with_chosen_states(config: Config, states_stated: bool = True) -> Config:
    """Its match-ups become states: of those that were stated, or else of all the game's."""
    if not any(dict(wanted := config.matchup).values()):
        return config
    among = config.states if states_stated else ()
    states = choose_states(retro_game(config.env), wanted, among, config.env.fight.side)
    return config.replace(states=states, **dict.fromkeys(CHOOSERS, ()))


def describe_starts(config: Config, game: OpenGame) -> list[str]:
    """Say what a run's episodes start from, in a phrase for each kind. Its states are names."""
    return list(dict.fromkeys([*config.league.versus_states, *config.states]))


def choose_states(
    game: Game | None,
    wanted: MatchupConfig,
    among: Sequence[str] = (),
    side: str = "auto",
    humans: int = 1,
) -> list[str]:
    """References, easiest first. Unless they are named, only states with that many `humans`."""
    rules = read_profile(game).fight if game else None
    if not (game and rules and rules.state and rules.ram.character):
        raise InputError(
            "character, opponent and difficulty need a fighter whose profile can read its states. "
            "Name states instead."
        )
    if max(wanted.difficulty, default=0) > rules.levels:
        raise InputError(
            f"There is no difficulty {max(wanted.difficulty)}. Use 1 to {rules.levels}."
        )
    fights = [_read(rules, *found, side) for found in _at_hand(game, among)]
    fights = [fight for fight in fights if among or (fight.level is None) == (humans == 2)]
    sides = [
        [_known(name, rules) for name in names] for names in (wanted.character, wanted.opponent)
    ]
    chosen, missing = list[str](), list[str]()
    for level, own, other in product(*(list(one) or [None] for one in (wanted.difficulty, *sides))):
        fitting = [f for f in fights if own in (None, f.character) and other in (None, f.opponent)]
        exact = [fight.reference for fight in fitting if level in (None, fight.level)]
        bases = sorted((fight for fight in fitting if fight.level), key=lambda f: f.is_later)
        chosen += exact or [f"{base.reference}@{level}" for base in bases[:1]]
        if not (exact or bases):
            missing.append(f"{own or 'anybody'} against {other or 'anybody'}")
    if missing:
        complaint = f"No state of {game.name} has {', or '.join(dict.fromkeys(missing))}."
        if not chosen:
            raise InputError(f"{complaint} {_what_there_is(game, fights)}")
        warnings.warn(complaint, stacklevel=1)
    return list(dict.fromkeys(chosen))


def _at_hand(game: Game, among: Sequence[str]) -> list[tuple[str, State]]:
    library, found = StateLibrary(game), []
    if among:
        return [(state.reference, state) for state in library.get_all(among) if state.packed]
    for name in sorted(state_files(game), key=natural_order):
        with suppress(InputError):  # That is reported to whoever names it.
            found.append((name, library.get(name)))
    return found


def _read(rules: Rules, reference: str, state: State, side: str) -> _Fight:
    saved = SavedFight(rules, state.payload, state.name)
    names, humans = rules.character_names(saved.read), saved.humans
    player = int(humans == [1] or (len(humans) == 2 and side == "right"))
    level = None if len(humans) == 2 else saved.difficulty or 0
    return _Fight(reference, names[player], names[1 - player], level, bool(saved.ladder_position))


def _known(name: str, rules: Rules) -> str:
    """However it is spelt: chunli, Chun-Li, or M. Bison for Bison."""
    words = re.findall(r"[^\W_]+", name.casefold())
    for known in rules.characters:
        key = "".join(re.findall(r"[^\W_]+", known.casefold()))
        if key in ("".join(words), "".join(word for word in words if len(word) > 1)):
            return known
    raise InputError(
        f"There is no character {name!r}.{did_you_mean(name, rules.characters)} The game has: "
        f"{', '.join(rules.characters)}."
    )


def _what_there_is(game: Game, fights: Sequence[_Fight]) -> str:
    levels: dict[str, set[int | None]] = {}
    for fight in fights:
        levels.setdefault(f"{fight.character} against {fight.opponent}", set()).add(fight.level)
    lines = (
        f"\n  {who}: " + ", ".join(sorted(f"level {n}" if n else "two players" for n in found))
        for who, found in levels.items()
    )
    return (
        f"There are:{''.join(lines) or ' none.'}\nTo capture another, run `retrorig play "
        f"{game.name} --state power-on`, and press F2 just before the fight."
    )
