"""Choosing among a fighter's states by who fights in them, on which side and at which level."""

import re
import warnings
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import NamedTuple

from retrorig.config.matchups import MatchupConfig
from retrorig.config.rules import Rules
from retrorig.config.run import Config
from retrorig.errors import InputError, did_you_mean
from retrorig.fight.saved import SavedFight
from retrorig.files import natural_order
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.states import default_state, state_files
from retrorig.records import State
from retrorig.tasks.opening import OpenGame
from retrorig.tasks.state_library import StateLibrary
from retrorig.tasks.versus import humans

SIDES = ("left", "right")
_ALL = "all"
_MADE = re.compile(r".+-vs-.+-(left|right|2P)")


class Matchup(NamedTuple):
    """Who fights whom, and the sides that pads control."""

    character: str
    opponent: str
    sides: tuple[str, ...]

    def __str__(self) -> str:
        where = (
            f"on the {self.sides[0]}" if len(self.sides) == 1 else f"with {len(self.sides)} pads"
        )
        return f"{self.character} against {self.opponent} {where}"

    @property
    def state_name(self) -> str:
        """Return the name of a state that is made for the match-up."""
        where = self.sides[0] if len(self.sides) == 1 else "2P"
        return re.sub(r"[^\w-]", "-", f"{self.character}-vs-{self.opponent}-{where}")


@dataclass(frozen=True)
class Fight:
    """What a state holds, as the agent sees it."""

    reference: str
    character: str
    opponent: str
    sides: tuple[str, ...]
    """The sides that pads control: both between two humans, and none if only playing tells."""
    level: int = 0
    """The CPU's difficulty. It is 0 between two humans, and where it cannot be read."""
    opponents_beaten: int = 0

    @property
    def matchup(self) -> Matchup:
        return Matchup(self.character, self.opponent, self.sides)


def read_fight(rules: Rules, state: State, side: str = "auto") -> Fight:
    """Read a state's fight. Between two humans, the agent is the one on `side`."""
    sides = tuple(SIDES[player] for player in humans(rules, state) or ())
    if not (rules.state and state.packed):
        return Fight(state.reference, "", "", sides)
    saved = SavedFight(rules, state.payload)
    names = rules.character_names(saved.read)
    player = int(sides == ("right",) or (sides == SIDES and side == "right"))
    level = 0 if sides == SIDES else saved.difficulty or 0
    return Fight(
        state.reference, names[player], names[1 - player], sides, level, saved.ladder_position
    )


def asks_for_both_sides(config: Config) -> bool:
    """Tell whether `either` is the user's demand on these states, and was not set for them.

    A league sets it for its two-player states, and a run hands it on to whatever evaluates,
    repeats or fine-tunes it.
    """
    inherits = is_stored(config) or config.league.active or config.init_from
    return config.env.fight.side == "either" and not inherits


def meets_cpu(config: Config) -> bool:
    """Tell whether training plays `states` at all. A league may play only its two-player ones."""
    return not (config.league.active and config.league.cpu_share == 0)


def is_stored(config: Config) -> bool:
    """Tell whether a run wrote the config. It lists every setting, and no user states these two."""
    return {"weights", "stages"} <= config.given().keys()


def check_sides(game: Game, fights: Sequence[Fight], side: str) -> None:
    """Refuse a side that some of the fights cannot be played on, or that changes nothing."""
    if complaint := unmet_side(fights, side):
        raise InputError(
            f"{complaint} Leave side out, or use states that have one: "
            f"`retrorig states list {game.name}` shows them."
        )


def unmet_side(fights: Sequence[Fight], side: str) -> str | None:
    if side in SIDES:
        unfit = [fight.reference for fight in fights if side not in (fight.sides or SIDES)]
        if unfit:
            return f"There is no human player on the {side} in {', '.join(dict.fromkeys(unfit))}."
    elif side == "either":
        for lacking in set(SIDES).difference(*(fight.sides or SIDES for fight in fights)):
            return f"side = either has no effect: no state in use has a human on the {lacking}."
    return None


def choose_states(
    game: Game | None,
    wanted: MatchupConfig,
    among: Sequence[str] = (),
    side: str = "auto",
    humans: int = 1,
    planned: Container[Matchup] | None = None,
) -> list[str]:
    """Return a reference for each fitting match-up and side, at each level, the easiest first.

    Unless the states are named in `among`, only those with that many `humans` count. States that
    were made count only for `planned` match-ups, so that what was made earlier changes nothing.
    """
    rules = read_profile(game).fight if game else None
    needs_names = any(dict(wanted).values())
    if not (game and rules) or (needs_names and not rules.reads_matchups):
        raise InputError(
            "character, opponent, difficulty and side need a fighter whose profile can read its "
            "states. Name states instead."
        )
    if (hardest := max(wanted.difficulty, default=0)) > rules.levels:
        raise InputError(f"There is no difficulty {hardest}. Use 1 to {rules.levels}.")
    characters = known_characters(wanted.character, rules)
    opponents = known_characters(wanted.opponent, rules)
    every = read_fights(game, rules, among, side)
    every = [fight for fight in every if fight.sides or not needs_names]
    every = [fight for fight in every if among or len(fight.sides) == humans]
    if planned is not None:
        every = [one for one in every if one.matchup in planned or not is_made(one.reference)]
    fights = [
        fight
        for fight in every
        if fight.character in (characters or [fight.character])
        and fight.opponent in (opponents or [fight.opponent])
        and (side not in SIDES or side in fight.sides)
    ]
    if wanted.difficulty:
        matchups = by_matchup(fights).values()
        levels = sorted(set(wanted.difficulty))
        fights = [one for n in levels for alike in matchups for one in at_level(alike, n)]
    if lacking := _lacking(fights, characters, opponents):
        where = f" on the {side}" if side in SIDES else ""
        where += " against the CPU" if wanted.difficulty else ""
        raise InputError(
            f"No state of {game.name} fits {lacking}{where}. {_what_there_is(game, every)}"
        )
    check_sides(game, fights, side)
    met = {fight.matchup[:2] for fight in fights}
    if missing := [" against ".join(p) for p in product(characters, opponents) if p not in met]:
        warnings.warn(f"No state of {game.name} has {', or '.join(missing)}.", stacklevel=1)
    fights = fights if among else distinct(fights)
    fights.sort(key=lambda fight: fight.level)
    return list(dict.fromkeys(fight.reference for fight in fights))


def is_made(name: str) -> bool:
    return bool(_MADE.fullmatch(name))


def read_fights(
    game: Game, rules: Rules, among: Sequence[str] = (), side: str = "auto"
) -> list[Fight]:
    """Read the named states, or else all the game's: its default state first, made ones last."""
    library = StateLibrary(game)
    if among:
        return [read_fight(rules, state, side) for state in library.get_all(among)]
    fights = []
    names = sorted(state_files(game), key=lambda name: (is_made(name), natural_order(name)))
    for name in dict.fromkeys([default_state(game), *names]):
        with suppress(InputError):  # That is reported to whoever names it.
            fights.append(replace(read_fight(rules, library.get(name), side), reference=name))
    return fights


def by_matchup(fights: Iterable[Fight]) -> dict[Matchup, list[Fight]]:
    """Group fights by their match-up, each group's easiest first."""
    groups: dict[Matchup, list[Fight]] = {}
    for fight in fights:
        groups.setdefault(fight.matchup, []).append(fight)
    return {key: sorted(alike, key=lambda fight: fight.level) for key, alike in groups.items()}


def by_level(library: StateLibrary, rules: Rules | None, names: Sequence[str]) -> list[list[str]]:
    """Group states by their match-up, the easiest first. Without levels, each stands alone."""
    once = dict.fromkeys(names)
    if not (rules and rules.levels):
        return [[name] for name in once]
    fights = (replace(read_fight(rules, library.get(name)), reference=name) for name in once)
    return [[fight.reference for fight in alike] for alike in by_matchup(fights).values()]


def distinct(fights: Iterable[Fight]) -> list[Fight]:
    """Keep the first fight of each match-up, side and level."""
    first: dict[tuple, Fight] = {}
    for fight in fights:
        first.setdefault((fight.matchup, fight.level), fight)
    return list(first.values())


def at_level(alike: Sequence[Fight], level: int) -> list[Fight]:
    """Return those fights of one match-up that are at a level, or else derive one."""
    if exact := [fight for fight in alike if fight.level == level]:
        return exact
    bases = [fight for fight in alike if fight.level and level]
    return [replace(base, reference=f"{base.reference}@{level}", level=level) for base in bases[:1]]


def _lacking(fights: Sequence[Fight], characters: list[str], opponents: list[str]) -> str:
    """Name what was asked for and is in none of the fights."""
    as_whom = [name for name in characters if all(name != f.character for f in fights)]
    against = [name for name in opponents if all(name != f.opponent for f in fights)]
    if fights and not (as_whom or against):
        return ""
    sides = (
        " or ".join(names) or "anybody" for names in (as_whom or characters, against or opponents)
    )
    return " against ".join(sides)


def known_characters(names: Sequence[str], rules: Rules) -> list[str]:
    """Return characters' names as the profile spells them, or none where any will do."""
    found = [_character(name, rules) for name in names if name.casefold() != _ALL]
    return list(dict.fromkeys(found)) if len(found) == len(names) else []


def _character(name: str, rules: Rules) -> str:
    """Find a character however it is spelt: chunli, Chun-Li, or M. Bison for Bison."""
    words = re.findall(r"[^\W_]+", name.casefold())
    for known in rules.cast:
        key = "".join(re.findall(r"[^\W_]+", known.casefold()))
        if key in ("".join(words), "".join(word for word in words if len(word) > 1)):
            return known
    raise InputError(
        f"There is no character {name!r}.{did_you_mean(name, rules.characters)} The game has: "
        f"{', '.join(rules.cast)}."
    )


def _what_there_is(game: Game, fights: Sequence[Fight]) -> str:
    lines = "".join(f"\n  {phrase}" for phrase in _phrases(fights))
    return (
        f"There are:{lines or ' none.'}\nTo capture another, run `retrorig play "
        f"{game.name} --state power-on`, and press F2 just before the fight."
    )


def describe_starts(config: Config, game: OpenGame) -> list[str]:
    """Say what a run's episodes start from, in a phrase for each kind. Its states are names."""
    solo = config.states if meets_cpu(config) else ()
    names = list(dict.fromkeys([*config.league.versus_states, *solo]))
    rules = game.build_spec.rules
    if not (rules and rules.reads_matchups and names):
        return names
    states = game.states.get_all(names)
    fights = [read_fight(rules, state, config.env.fight.side) for state in states if state.packed]
    return _phrases(fights) + [state.name for state in states if not state.packed]


def _phrases(fights: Iterable[Fight]) -> list[str]:
    """Describe fights. Sides, and then opponents, share a phrase where all else is the same."""
    sides: dict[tuple[str, str, str], list[str]] = {}
    for (character, opponent, pads), alike in by_matchup(fights).items():
        levels = _levels({fight.level for fight in alike} - {0})
        where = f"on the {pads[0]}" if len(pads) == 1 else f"with {len(pads)} players"
        sides.setdefault((character, opponent, levels), []).append(where)
    opponents: dict[tuple[str, str], list[str]] = {}
    for (character, opponent, levels), places in sides.items():
        both = set(places) == {f"on the {side}" for side in SIDES}
        where = "on either side" if both else " and ".join(places)
        opponents.setdefault((character, where + levels), []).append(opponent)
    return [f"{own} against {', '.join(others)} {how}" for (own, how), others in opponents.items()]


def _levels(levels: set[int]) -> str:
    """Return a phrase such as " at levels 1, 4 to 8"."""
    runs = groupby(enumerate(sorted(levels)), key=lambda pair: pair[1] - pair[0])
    spans = [[level for _, level in run] for _, run in runs]
    said = ", ".join(f"{span[0]} to {span[-1]}" if span[1:] else str(span[0]) for span in spans)
    return said and f" at level{'s' * (len(levels) > 1)} {said}"
