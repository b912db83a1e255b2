"""From the settings character, opponent, side and difficulty to a run's states."""

import warnings
from collections.abc import Container, Sequence
from itertools import product

from retrorig.config.matchups import CHOOSERS, MatchupConfig
from retrorig.config.rules import Rules
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.states import default_state
from retrorig.roster.making import make_first_states, make_missing
from retrorig.tasks.facts import retro_game
from retrorig.tasks.matchups import (
    SIDES,
    Fight,
    Matchup,
    asks_for_both_sides,
    at_level,
    by_level,
    check_sides,
    choose_states,
    distinct,
    is_stored,
    known_characters,
    meets_cpu,
    read_fights,
    unmet_side,
)
from retrorig.tasks.state_library import StateLibrary


def for_training(config: Config, stated: Container[str]) -> Config:
    """Choose a new run's states. With none named, a fighter meets each opponent at each level."""
    _make_first_states(config)
    config = config if "states" in stated else _with_duels(config)
    settings = config.matchmaking
    is_open = not (config.states or settings.stages or settings.weights) and meets_cpu(config)
    game = retro_game(config.env) if is_open and config.env.as_fight else None
    rules = _readable(game) if not config.env.raw else None
    if not (game and rules):
        return with_chosen_states(config, stated)
    wanted = config.matchup
    side: str = config.env.fight.side
    if is_default := not any(dict(wanted).values()):
        first = next(iter(read_fights(game, rules)), None)
        if not (first and len(first.sides) == 1):
            return with_chosen_states(config, stated)
        wanted = wanted.replace(character=first.character)
        side = first.sides[0] if side == "auto" else side
    wanted = wanted.replace(difficulty=wanted.difficulty or list(range(1, rules.levels + 1)))
    side = "auto" if side == "either" and not _needs_both(config, stated) else side
    try:
        states = made_and_chosen(game, wanted, side=side)
    except InputError as error:
        if not is_default or config.env.fight.side != "auto":
            raise
        warnings.warn(f"{error}\nThe run meets only the opponents that have states.", stacklevel=1)
        states = choose_states(retro_game(config.env), wanted, side=side)
    kind = "curriculum" if settings.matchmaker == "auto" and states[1:] else settings.matchmaker
    return config.replace(states=states, matchmaker=kind, **dict.fromkeys(CHOOSERS, ()))


def _with_duels(config: Config) -> Config:
    """Have a league fight every pair of the chosen characters, which are all that it learns."""
    league, characters = config.league, config.matchup.character
    if not (league.active and characters) or league.versus_states:
        return config
    rules = _readable(game := retro_game(config.env))
    if not (rules and rules.menus and rules.menus.two_players):
        return config
    pairs = MatchupConfig(character=characters, opponent=characters)
    config = config.replace(versus_states=made_and_chosen(game, pairs, humans=2))
    return config if meets_cpu(config) else config.replace(character=())


def for_trivial_player(config: Config, stated: Container[str]) -> Config:
    """Choose the states that a new run with these settings would be evaluated on."""
    config = for_training(config, stated)
    is_curriculum = config.matchmaking.matchmaker == "curriculum" and "states" not in stated
    return config.replace(states=_hardest_levels(config)) if is_curriculum else config


def _hardest_levels(config: Config) -> list[str]:
    game = retro_game(config.env)
    return [ladder[-1] for ladder in by_level(StateLibrary(game), _readable(game), config.states)]


def with_chosen_states(config: Config, stated: Container[str] = ("states",)) -> Config:
    """Turn the choosers and the side into states: of those stated, or else of all the game's.

    `stated` names the settings that were asked for just now, and not taken from a run.
    """
    _make_first_states(config)
    side: str = config.env.fight.side
    side = "auto" if side == "either" and not _needs_both(config, stated) else side
    named = config.states if "states" in stated else ()
    if any(dict(config.matchup).values()):
        if not (meets_cpu(config) or named or is_stored(config)):
            raise InputError(
                "character, opponent and difficulty choose fights against the CPU, and with "
                "cpu_share = 0 there are none. Raise it, or name two-player states."
            )
        game = retro_game(config.env)
        wanted = config.matchup
        if config.states and not named:
            wanted, side = _like_the_runs(game, config.states, wanted, side)
        is_fight = config.env.as_fight and not config.env.raw  # Or else only pad 1 is played.
        states = made_and_chosen(game, wanted, named, side if is_fight else "left")
        return config.replace(states=states, **dict.fromkeys(CHOOSERS, ()))
    if side == "auto" or config.matchmaking.stages or not meets_cpu(config):
        return config
    game = retro_game(config.env)
    if not (game and (rules := read_profile(game).fight)):
        return config
    present = read_fights(game, rules, config.states or [default_state(game)])
    if named:
        check_sides(game, present, side)
    elif unmet_side(present, side):
        return config.replace(states=_moved_to(side, present, game, rules) or config.states)
    return config


def for_evaluation(config: Config, stated: Container[str]) -> Config:
    """Choose the states to evaluate or show. Of a curriculum's, those are the hardest levels."""
    if config.matchmaking.matchmaker == "curriculum" and "states" not in stated:
        config = config.replace(states=_hardest_levels(config))
    return with_chosen_states(config, stated)


def made_and_chosen(
    game: Game | None,
    wanted: MatchupConfig,
    among: Sequence[str] = (),
    side: str = "auto",
    humans: int = 1,
) -> list[str]:
    """Make the states that the wanted match-ups lack, and return all that fit."""
    if among or not (game and (rules := _readable(game))):
        return choose_states(game, wanted, among, side, humans)
    planned = _planned(game, rules, wanted, side, humans)
    is_swapped = humans == 2 and side == "right"
    to_make = [Matchup(one.opponent, one.character, SIDES) for one in planned]
    make_missing(game, rules, to_make if is_swapped else planned)
    try:
        return choose_states(game, wanted, side=side, humans=humans, planned=planned)
    except InputError as error:
        if game.rom or not rules.menus:
            raise
        raise InputError(
            f"{error}\nMissing states are made once the game has its ROM: retrorig roms import PATH"
        ) from None


def _make_first_states(config: Config) -> None:
    if game := retro_game(config.env):
        make_first_states(game)


def _readable(game: Game | None) -> Rules | None:
    """Return a fighter's rules, if they can tell who is in a state."""
    rules = read_profile(game).fight if game else None
    return rules if rules and rules.reads_matchups else None


def _needs_both(config: Config, stated: Container[str]) -> bool:
    """Tell whether `either` has to find both sides. A stored config lists side and stages."""
    has_run_states = bool(config.states) and "states" not in stated
    is_stated = "side" in stated and "stages" not in stated
    return is_stated or (asks_for_both_sides(config) and not has_run_states)


def _planned(
    game: Game, rules: Rules, wanted: MatchupConfig, side: str, humans: int
) -> list[Matchup]:
    """List the match-ups that should have states. The default state gives what is left open."""
    first = next(iter(read_fights(game, rules)), None)
    everybody = rules.cast
    usual = [first.character] if first and not wanted.character else everybody
    characters = known_characters(wanted.character, rules) or usual
    opponents = known_characters(wanted.opponent, rules) or everybody
    if max(wanted.difficulty, default=0) > rules.levels:
        return []  # That is refused, so nothing is made for it.
    sides: list[tuple[str, ...]] = [(one,) for one in SIDES if side in (one, "either")]
    sides = [SIDES] if humans == 2 else sides or [SIDES[:1]]
    return [Matchup(*one) for one in product(characters, opponents, sides)]


def _like_the_runs(
    game: Game | None, states: Sequence[str], wanted: MatchupConfig, side: str
) -> tuple[MatchupConfig, str]:
    """Fill in what the choosers leave open: a run's own characters, sides and hardest level."""
    if not (game and (rules := _readable(game))):
        return wanted, side
    fights = [fight for fight in read_fights(game, rules, states) if len(fight.sides) == 1]
    characters = sorted({fight.character for fight in fights} & set(rules.cast))
    hardest = sorted({fight.level for fight in fights} - {0})[-1:]
    if side == "auto" and (sides := {fight.sides[0] for fight in fights}):
        side = "either" if len(sides) == 2 else sides.pop()
    own = {"character": wanted.character or characters, "difficulty": wanted.difficulty or hardest}
    return wanted.replace(**own), side


def _moved_to(side: str, present: Sequence[Fight], game: Game, rules: Rules) -> list[str]:
    """Return the present fights on a side or both, or else any fights there."""
    sides = SIDES if side == "either" else (side,)
    if _readable(game):
        solo = (fight.matchup for fight in present if len(fight.sides) == 1)
        make_missing(game, rules, (m._replace(sides=(s,)) for m in solo for s in sides))
    every = read_fights(game, rules)
    moved = []
    for one in sides:
        there = [fight for fight in (*present, *every) if fight.sides == (one,)]
        found = []
        for fight in present:
            twins = [twin for twin in there if twin.matchup[:2] == fight.matchup[:2]]
            found += [fight] if one in fight.sides else at_level(twins, fight.level)[:1]
        if not (found := found or distinct(there)):
            # With a two-player state, an opponent that is named later may yet give both sides.
            if not any(fight.sides == SIDES for fight in every):
                check_sides(game, present, side)
            return []
        moved += [fight.reference for fight in found]
    return list(dict.fromkeys(moved))
