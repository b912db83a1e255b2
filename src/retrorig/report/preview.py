"""A picture of the screen beside what the network gets."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, repeat
from pathlib import Path

import numpy as np
from gymnasium import Space

from retrorig.config.env import EnvSpec
from retrorig.config.rules import Rules
from retrorig.emulator.fast import native
from retrorig.emulator.still import draw_still, romless_emulator
from retrorig.envs.backends.base import byte_space
from retrorig.envs.build import BuiltEnv, build
from retrorig.envs.pictures import channels_first
from retrorig.envs.pipeline import Pipeline
from retrorig.errors import InputError
from retrorig.fight.features import identity, stamps
from retrorig.fight.saved import SavedFight
from retrorig.observations import FEATURES, PIXELS, RAM, Parts
from retrorig.pool.isolated import load_states, run_isolated
from retrorig.records import State
from retrorig.rollout.episodes import play_episodes
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.facts import retro_game
from retrorig.tasks.opening import open_game

_MOST_BLANK_STEPS = 300


@dataclass(frozen=True)
class Pair:
    state: str
    screen: np.ndarray
    seen: Parts
    """The newest frame of the observation."""

    @property
    def blank(self) -> bool:
        return bool((self.screen == self.screen[0, 0]).all())


def pairs(spec: EnvSpec, references: Sequence[str], after: Sequence[int] = (0,)) -> list[Pair]:
    """Picture each state `after` so many steps of random play, or without the ROM as it is."""
    game = retro_game(spec)
    if not game or game.rom or game.console.name != native.CONSOLE:
        opened = open_game(spec)
        build_spec = replace(opened.build_spec, renders=True)
        job = partial(_played, build_spec, load_states(opened, references), sorted(set(after)))
    else:
        if spec.wrappers or spec.observation != "pixels" or any(after):
            raise InputError(
                f"Only first pictures with no wrappers can be shown without {game.name}'s ROM. "
                "Import it with `retrorig roms import`, or leave those settings out."
            )
        opened = open_game(spec, needs_rom=False)
        job = partial(_still, opened.build_spec, opened.states.get_all(references))
    return run_isolated(job, Path(references[0] if len(references) == 1 else "One of the states"))


def _played(
    build_spec: BuildSpec,
    states: Sequence[State],
    after: Sequence[int],
    on_frame: Callable[[], None],
) -> list[Pair]:
    with build(build_spec, states[0], on_frame) as env:
        pairs = [pair for state in states for pair in _moments(env, state, after)]
    return pairs


def _moments(env: BuiltEnv, state: State, after: Sequence[int]) -> Iterator[Pair]:
    """Yield a pair at each of these steps, or at the first one later whose screen is not blank."""
    env.action_space.seed(0)
    steps = enumerate(play_episodes(env, lambda _: env.action_space.sample(), repeat(state)))
    for due in after:
        coming = ((count, step) for count, step in steps if count >= due)
        for count, step in islice(coming, _MOST_BLANK_STEPS):
            name = f"{state.name}, after {count:,} steps" if due else state.name
            pair = Pair(name, env.base_env.render(), deepcopy(step.frame))
            if not pair.blank:
                break
        yield pair


def _still(
    build_spec: BuildSpec, states: Sequence[State], on_frame: Callable[[], None]
) -> list[Pair]:
    assert build_spec.game and build_spec.integration
    spec = build_spec.spec
    rules = build_spec.rules
    found = []
    with romless_emulator(build_spec.game, build_spec.integration) as emulator:
        for state in states:
            draw_still(emulator, state)
            on_frame()
            screen = emulator.screen()
            pipeline = _still_pipeline(rules, spec, state, byte_space(screen))
            frame = pipeline.observation(emulator.picture(spec.layers))
            found.append(Pair(state.name, screen, {PIXELS: channels_first(frame)}))
    return found


def _still_pipeline(rules: Rules | None, spec: EnvSpec, state: State, space: Space) -> Pipeline:
    """Return the agent's pipeline, with what it needs of the fight read from the state's bytes."""
    if not (rules and rules.state):
        return Pipeline(spec, space)
    saved = SavedFight(rules, state.payload)
    player = int(spec.fight.side == "right" or saved.humans == [1])
    numbers = identity(rules, rules.character_names(saved.read)[player], player, 0)
    x = rules.ram.x.read(saved.read) if rules.ram.x else (0, 1)
    flipped = spec.fight.mirror and x[player] > x[1 - player]
    return Pipeline(spec, space, lambda: stamps(numbers, None, spec), flipped=lambda: flipped)


def caption(seen: Parts) -> str:
    def told(name: str, part: np.ndarray) -> str:
        if name in (FEATURES, RAM):
            return f"{part.size:,} {'bytes of RAM' if name == RAM else 'numbers'}"
        kind = {1: "grey", 3: "colour"}.get(len(part), f"{len(part)} channels")
        return f"{part.shape[1]} high, {part.shape[2]} wide, {kind}"

    return "The network gets: " + " and ".join(told(*item) for item in seen.items())
