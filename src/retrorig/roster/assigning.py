"""Choosing what workers of a run in progress play: by state, or by difficulty and opponent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from retrorig.config.matchups import MatchupConfig
from retrorig.errors import InputError, checked_index
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.states import is_shipped, state_files
from retrorig.records import State
from retrorig.roster.choosing import made_and_chosen
from retrorig.store.requests import ask, look
from retrorig.store.run import Run
from retrorig.tasks.facts import retro_game
from retrorig.tasks.matchups import SIDES, Fight, read_fight
from retrorig.tasks.state_library import StateLibrary


@dataclass(frozen=True)
class Assignment:
    """Says what to change of each worker's next fight. One that says nothing releases them."""

    state: str | None = None
    difficulty: int | None = None
    opponent: str | None = None


def assign(
    run: Run, workers: Sequence[int] | None, wanted: Assignment, now: bool
) -> list[dict[str, Any]]:
    """Pin or release workers, or with None all of them. Return the trainer's answer for each."""
    config = run.config(trust_code=True)  # Nothing here imports the run's code.
    every = range(config.workers)
    workers = [checked_index(one, len(every), "worker") for one in workers] if workers else every
    # States are found here, where the user's relative paths and ./states mean what they expect.
    game = retro_game(config.env)
    library = StateLibrary(game)
    named = None if wanted.state is None else library.get(run.own_state(wanted.state))
    states: Mapping[int, State | None] = dict.fromkeys(workers, named)
    if wanted.difficulty is not None or wanted.opponent is not None:
        if not (game and read_profile(game).fight):
            raise InputError("Only a fighter has difficulties and opponents. Name a state.")
        upcoming = [run.own_state(status.upcoming) for status in look(run).workers]
        starts = {worker: named or library.get(upcoming[worker]) for worker in workers}
        changed = {one: _changed(game, library, one, wanted) for one in set(starts.values())}
        states = {worker: changed[start] for worker, start in starts.items()}
    files = {f"{one.name}.state": one.packed for one in states.values() if one and one.packed}
    pins = [[worker, state and state.name] for worker, state in states.items()]
    return ask(run, "assign", files, pins=pins, now=now)


def _changed(game: Game, library: StateLibrary, start: State, wanted: Assignment) -> State:
    """Return a state like `start`, with the same character and side, and what is `wanted`."""
    rules = read_profile(game).fight
    assert rules
    fight = read_fight(rules, start)
    level = fight.level if wanted.difficulty is None else wanted.difficulty
    stem, at, number = start.name.rpartition("@")
    stem = stem if at and number.isdecimal() else start.name
    if wanted.opponent is None and fight.sides != SIDES and not _is_stock(game, stem, fight):
        # The user's own state may be a moment that no other state has, so it is kept.
        return library.get(library.derive(State(stem, start.packed), level))
    opponent = wanted.opponent or fight.opponent
    matchup = MatchupConfig.merged(
        {"character": fight.character or (), "opponent": opponent or (), "difficulty": level or ()}
    )
    if len(fight.sides) == 1:
        with suppress(InputError):  # The side is given up if the game has no such fight there.
            return library.get(made_and_chosen(game, matchup, side=fight.sides[0])[0])
    return library.get(made_and_chosen(game, matchup)[0])


def _is_stock(game: Game, name: str, fight: Fight) -> bool:
    """Tell whether a state came with the game, or was made for its match-up."""
    is_shipped_one = name in state_files(game) and is_shipped(StateLibrary(game).get(name))
    return is_shipped_one or name == fight.matchup.state_name
