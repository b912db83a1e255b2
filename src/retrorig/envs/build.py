"""The one function that puts an environment together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium

from retrorig.emulator.core import Emulator
from retrorig.emulator.fast.check import why_not_fast
from retrorig.envs.backends.ale import AleBackend, is_unwrapped_ale
from retrorig.envs.backends.base import Backend
from retrorig.envs.backends.fight import FightBackend
from retrorig.envs.backends.gym import GymBackend, make_registered
from retrorig.envs.backends.retro import RetroBackend
from retrorig.envs.base_env import BaseEnv
from retrorig.envs.episodes import EpisodicLife, FireOnReset, Monitor, Transition
from retrorig.envs.layout import Arrange, Layout
from retrorig.envs.other_side import OtherSide, View
from retrorig.envs.pictures import Blank, StampIdentity, Warp, shows_screen
from retrorig.envs.recording import Recorder, ReplayRecorder, VideoRecorder
from retrorig.envs.reward import OwnReward, RewardFunction
from retrorig.envs.stock import RetroBaseEnv
from retrorig.envs.user_wrappers import Outermost, wrapped
from retrorig.records import State
from retrorig.tasks.build_spec import BuildSpec
from retrorig.user_code import imported


@dataclass(frozen=True)
class BuiltEnv:
    """An environment of single frames, with the layers that a worker steers."""

    env: Arrange
    base_env: BaseEnv
    monitor: Monitor
    recorder: Recorder
    other_side: OtherSide | None
    action_space: gymnasium.Space

    @property
    def views(self) -> list[View]:
        return self.other_side.views if self.other_side else []

    @property
    def action_names(self) -> tuple[str, ...]:
        """Where wrappers have changed the actions, only their numbers are known."""
        if not isinstance(space := self.action_space, gymnasium.spaces.Discrete):
            return ()
        names = self.base_env.action_names
        return names if space.n == len(names) else tuple(map(str, range(space.n)))

    def step_pair(self, action: Any, opponent_action: int) -> Transition:
        """Wrappers get the agent's action alone. The opponent's holds for all their steps."""
        self._choose(opponent_action)
        try:
            return self.env.step(action)
        finally:
            self._choose(None)

    def _choose(self, opponent_action: int | None) -> None:
        self.base_env.opponent_action = opponent_action
        if self.other_side:
            self.other_side.choose(opponent_action)


def build(
    build_spec: BuildSpec, state: State, on_frame: Callable[[], object] = lambda: None
) -> BuiltEnv:
    spec = build_spec.spec
    backend = _backend(build_spec, state, on_frame)
    try:
        env: gymnasium.Env
        env = base_env = (RetroBaseEnv if backend.emulator else BaseEnv)(backend, spec, state)
        other_side = lives = None
        if isinstance(base_env, RetroBaseEnv) and build_spec.rules and build_spec.views:
            env = other_side = OtherSide(base_env, build_spec.views)
        if shows_screen(env.observation_space):
            env = Warp(env, spec)
        if isinstance(backend, FightBackend) and spec.observation == "pixels":
            env = StampIdentity(env, backend.identity)
        if spec.blank_probability:
            env = Blank(env, spec.blank_probability)
        env = monitor = Monitor(
            env, spec.max_episode_steps, backend.outcome, lambda: base_env.state.most_steps
        )
        recorder: Recorder
        if backend.emulator:
            env = recorder = ReplayRecorder(env, base_env, backend.emulator)
        else:
            env = recorder = VideoRecorder(env, base_env, backend.frame_rate / spec.frame_skip)
        if spec.reward:
            env = OwnReward(env, RewardFunction(spec.reward, backend))
        if spec.episodic_life:
            env = lives = EpisodicLife(env)
        if spec.fire_on_reset:
            env = FireOnReset(env)
        if spec.clip_rewards:
            env = gymnasium.wrappers.TransformReward(env, _sign)
        if spec.wrappers or spec.reward:
            env = Outermost(wrapped(env, spec.wrappers), base_env, monitor, recorder, lives)
        labelled = backend if build_spec.labels and isinstance(backend, FightBackend) else None
        env = Arrange(env, Layout(env.observation_space, spec, monitor.observation_space), labelled)
        return BuiltEnv(env, base_env, monitor, recorder, other_side, env.action_space)
    except BaseException:
        backend.close()
        raise


def _backend(build_spec: BuildSpec, state: State, on_frame: Callable[[], object]) -> Backend:
    spec = build_spec.spec
    if spec.factory:
        return GymBackend(imported(spec.factory)(), on_frame)
    if not (build_spec.game and build_spec.rom and build_spec.integration):
        made = make_registered(spec.game, build_spec.renders)
        return (AleBackend if spec.fast_frames and is_unwrapped_ale(made) else GymBackend)(
            made, on_frame
        )
    open_emulator = partial(
        Emulator, build_spec.game, build_spec.rom, build_spec.integration, on_frame
    )
    fast = spec.fast_frames and not why_not_fast(
        open_emulator, build_spec.game, build_spec.rom, state
    )
    emulator = open_emulator()
    try:
        if rules := build_spec.rules:
            emulator.rewire(rules.second_player)
        backend = (
            FightBackend(emulator, spec, rules, build_spec.habits)
            if rules
            else RetroBackend(emulator, spec)
        )
        layers = {viewer.layers for viewer in (spec, *build_spec.views)}
        if fast or "sprites" in layers:
            emulator.go_native(layers, fast)
            backend.layers = spec.layers
        return backend
    except BaseException:
        emulator.close()
        raise


def _sign(reward: Any) -> float:
    return float((reward > 0) - (reward < 0))
