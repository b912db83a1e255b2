"""Settling the specials of a run's characters before its workers start."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from retrorig.envs.build import build
from retrorig.fight.cast import untried_players
from retrorig.games.known_moves import moves_path, read_moves
from retrorig.games.roms import rom_facts
from retrorig.pool.isolated import run_isolated
from retrorig.records import State
from retrorig.tasks.build_spec import BuildSpec


def settle_specials(build_spec: BuildSpec, states: Iterable[State]) -> list[str]:
    """Try those that are new to the ROM, in one process. Return the notes on all of them."""
    rules = build_spec.rules
    if not (rules and build_spec.rom and build_spec.spec.fight.try_specials):
        return []
    sha = rom_facts(build_spec.rom)[0]
    firsts: dict[Path, State] = {}
    for state in states:
        for name in untried_players(rules, state):
            firsts.setdefault(moves_path(sha, rules, name), state)
    if new := [state for path, state in firsts.items() if not read_moves(path)]:
        bare = build_spec.changed(wrappers=(), reward=None)
        run_isolated(partial(_start_each, bare, new), Path(new[0].name))
    return [note for moves in filter(None, map(read_moves, firsts)) for note in moves.notes]


def _start_each(build_spec: BuildSpec, states: list[State], on_frame: Callable[[], None]) -> None:
    with closing(build(build_spec, states[0], on_frame)) as env:
        for state in states:
            env.reset(seed=0, state=state)
