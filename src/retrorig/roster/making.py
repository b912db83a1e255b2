"""Making the states of match-ups that have none, and keeping them in the user's store."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path

from PIL import Image

from retrorig.config.host import cores
from retrorig.config.rules import Rules
from retrorig.emulator.core import Emulator
from retrorig.errors import InputError
from retrorig.fight.saved import SavedFight
from retrorig.files import write_bytes
from retrorig.games.catalog import Game, store
from retrorig.games.profiles import read_profile
from retrorig.games.states import default_state, state_files, write_state
from retrorig.pool.isolated import run_isolated
from retrorig.records import State
from retrorig.roster.walk import AstrayError, Walk
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.matchups import SIDES, Fight, Matchup, read_fight, read_fights
from retrorig.tasks.opening import bare_build_spec
from retrorig.tasks.state_library import StateLibrary


@dataclass(frozen=True)
class _Trip:
    """One walk, and the match-ups that it is for."""

    wanted: tuple[Matchup, ...]
    start: State | None = None
    """A first fight to climb from, in place of the menus."""


def make_missing(game: Game, rules: Rules, wanted: Iterable[Matchup]) -> None:
    """Make those of the match-ups that have no state and can be made.

    They get the level of the game's default state. A walk that goes astray loses no other's.
    """
    fights = read_fights(game, rules)
    present = {fight.matchup for fight in fights}
    missing = [matchup for matchup in dict.fromkeys(wanted) if matchup not in present]
    if not (game.rom and (trips := list(_trips(game, rules, missing, fights)))):
        return
    count = sum(len(trip.wanted) for trip in trips)
    what = f"the states of {count} match-ups" if count > 1 else "a match-up's state"
    print(f"Making {what}, once, in {game.store_folder}", file=sys.stderr)
    level = next((fight.level for fight in fights if fight.level), 0)
    build_spec = bare_build_spec(game)

    def travel(share: Sequence[_Trip]) -> None:
        job = partial(_travel, build_spec, rules, share)
        states, astray = run_isolated(job, Path(game.name))
        for state in states:
            _keep(game, rules, state, level)
        if astray:
            raise _with_screen(game, *astray)

    # A climb is long, so each is kept as soon as it is done.
    climbs = [[trip] for trip in trips if not _is_direct(rules, trip.wanted[0])]
    direct = [trip for trip in trips if _is_direct(rules, trip.wanted[0])]
    shares = filter(None, (direct[first :: cores()] for first in range(cores())))
    with ThreadPoolExecutor(cores()) as threads:
        list(threads.map(travel, [*shares, *climbs]))


def make_first_states(game: Game) -> None:
    """Give a game that has only its ROM a fight against the CPU and one for two, by its menus."""
    if not game.rom or default_state(game) in state_files(game):
        return
    if (rules := read_profile(game).fight) and rules.menus:
        first = rules.cast[0]
        make_missing(game, rules, [Matchup(first, first, sides) for sides in (SIDES[:1], SIDES)])


def _is_direct(rules: Rules, matchup: Matchup) -> bool:
    """Tell whether the menus let the opponent be chosen."""
    steps = rules.menus.steps(len(matchup.sides)) if rules.menus else ()
    has_one_character = bool(steps) and not rules.ram.character
    return has_one_character or any(step.until == "opponent" for step in steps)


def _trips(
    game: Game, rules: Rules, missing: Sequence[Matchup], fights: Sequence[Fight]
) -> Iterator[_Trip]:
    ladders: dict[tuple, list[Matchup]] = {}
    for matchup in missing:
        if matchup.sides == SIDES[1:] and not rules.ram.human:
            continue  # Nothing could tell that the second pad is the only one.
        if _is_direct(rules, matchup):
            yield _Trip((matchup,))
        elif len(matchup.sides) == 1:
            ladders.setdefault((matchup.character, matchup.sides), []).append(matchup)
    library = StateLibrary(game)
    for own, wanted in ladders.items():
        firsts = (f for f in fights if (f.character, f.sides) == own and not f.opponents_beaten)
        if first := next(firsts, None):
            if rules.quick_win:
                yield _Trip(tuple(wanted), library.get(first.reference))
        elif rules.menus and rules.menus.one_player:
            yield _Trip(tuple(wanted))


def _travel(
    build_spec: BuildSpec, rules: Rules, trips: Sequence[_Trip], on_frame: Callable[[], None]
) -> tuple[list[State], tuple[Matchup, AstrayError] | None]:
    """Return the states that were reached, and the trip that went astray, if one did."""
    game, rom, integration = build_spec.game, build_spec.rom, build_spec.integration
    assert game and rom and integration
    states: list[State] = []
    with closing(Emulator(game, rom, integration, on_frame)) as emulator:
        for trip in trips:
            left = list(trip.wanted)
            try:
                for state in _fights_on(Walk(emulator, rules, left[0]), trip, rules):
                    states.append(state)
                    met = read_fight(rules, state).matchup
                    if not (left := [matchup for matchup in left if matchup != met]):
                        break
            except AstrayError as error:
                return states, (left[0], error)
    return states, None


def _fights_on(walk: Walk, trip: _Trip, rules: Rules) -> Iterator[State]:
    start = trip.start
    if not start:
        yield (start := walk.through_menus())
    if rules.quick_win:
        yield from walk.up_the_ladder(start)


def _keep(game: Game, rules: Rules, state: State, level: int) -> None:
    """Write a state under its match-up's name, unless that name is taken."""
    fight = read_fight(rules, state)
    saved = SavedFight(rules, state.payload)
    if level and fight.level:
        saved.set_difficulty(level)
    path = game.store_folder / f"{fight.matchup.state_name}.state"
    if not path.exists():
        write_state(path, bytes(saved.payload), game)


def _with_screen(game: Game, wanted: Matchup, error: AstrayError) -> InputError:
    path = store().with_name("astray") / game.name / f"{wanted.state_name}.png"
    picture = BytesIO()
    Image.fromarray(error.screen).save(picture, "PNG")
    write_bytes(path, picture.getvalue())
    return InputError(
        f"The walk to {wanted} went astray: {error.what}. The screen there is {path}\nMend "
        f"fight.menus or fight.quick_win in {game.name}'s profile, or save that fight with F2 in "
        f"`retrorig play {game.name} --state power-on`."
    )
