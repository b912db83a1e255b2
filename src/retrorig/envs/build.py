"""The one function that puts an environment together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium

from retrorig.emulator.core import Emulator
from retrorig.emulator.fast import native
from retrorig.emulator.fast_check import why_not_fast
from retrorig.envs.backends.ale import AleBackend, is_unwrapped_ale
from retrorig.envs.backends.base import Backend
from retrorig.envs.backends.fight import FightBackend
from retrorig.envs.backends.gym import GymBackend, make_registered
from retrorig.envs.backends.retro import RetroBackend
from retrorig.envs.base_env import BaseEnv
from retrorig.envs.episodes import EpisodicLife, FireOnReset, Monitor, Reset, Transition
from retrorig.envs.layout import Layout
from retrorig.envs.memory import wrappers_around
from retrorig.envs.other_side import OtherSide
from retrorig.envs.pipeline import PipelineWrapper, player_pipeline
from retrorig.envs.recording import Recorder, ReplayRecorder, VideoRecorder
from retrorig.envs.stock import AsStock, RetroBaseEnv
from retrorig.envs.user_wrappers import Outermost, wrapped
from retrorig.observations import LABELS, Parts
from retrorig.records import State
from retrorig.tasks.build_spec import BuildSpec
from retrorig.user_code import imported


@dataclass(slots=True)
class TimeStep:
    """Holds an episode's start, which has no `action`, or one of its steps."""

    frame: Parts
    """The frame on which the next action is chosen. After a lost life it is the next life's."""
    info: dict[str, Any]
    action: Any = None
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    final_frame: Parts | None = None
    """The last frame of the life or the episode that ended in this step."""
    result: dict[str, Any] | None = None
    """The result of the episode that ended in this step."""

    @property
    def first(self) -> bool:
        """Whether an episode or a life begins at `frame`."""
        return self.action is None or self.final_frame is not None


class BuiltEnv(gymnasium.Wrapper):
    """Gives single frames as named parts, and holds the layers that its owner steers."""

    def __init__(self, build_spec: BuildSpec, backend: Backend, state: State) -> None:
        spec = build_spec.spec
        env: gymnasium.Env
        env = self.base_env = (RetroBaseEnv if backend.emulator else BaseEnv)(backend, spec, state)
        base_env = self.base_env
        self._other_side = lives = None
        if isinstance(base_env, RetroBaseEnv) and build_spec.rules and build_spec.opponents:
            env = self._other_side = OtherSide(base_env, build_spec.opponents)
        self.second_players = self._other_side.players if self._other_side else []
        env = self.monitor = Monitor(
            env, spec.max_episode_steps, backend.outcome, lambda: base_env.state.most_steps
        )
        self.recorder: Recorder
        if backend.emulator:
            self.recorder = ReplayRecorder(env, base_env, backend.emulator)
        else:
            self.recorder = VideoRecorder(env, base_env, backend.frame_rate / spec.frame_skip)
        pipeline = player_pipeline(backend, spec, backend.observation_space)
        env = self.whole_game = PipelineWrapper(self.recorder, pipeline)
        """The layer whose reset starts the game again, whatever the wrappers outside it think."""
        if spec.episodic_life:
            env = lives = EpisodicLife(env)
        if spec.fire_on_reset:
            env = FireOnReset(env)
        self.users_objects: list[object] = []
        """The wrappers and reward functions that are the user's, on both sides."""
        if spec.wrappers or spec.reward:
            ours = AsStock(env) if isinstance(base_env, RetroBaseEnv) else env
            env = wrapped(ours, spec.wrappers)
            self.users_objects += wrappers_around(ours, env)
            env = Outermost(env, base_env, self.monitor, self.recorder, lives)
        if spec.factory and isinstance(backend, GymBackend):
            self.users_objects += wrappers_around(backend.env.unwrapped, backend.env)
        for outer in (player.wrappers.env for player in self.second_players if player.wrappers):
            self.users_objects += wrappers_around(outer.unwrapped, outer)
        pipelines = [pipeline, *(player.pipeline for player in self.second_players)]
        self.users_objects += [one.own_reward.function for one in pipelines if one.own_reward]
        super().__init__(env)
        self._layout = Layout(env.observation_space, spec, pipeline.space)
        self.shapes = dict(self._layout.shapes)
        # The labels join here, so that the user's wrappers never meet them.
        self._labelled = None
        if build_spec.labels and isinstance(backend, FightBackend):
            self._labelled = backend
            self.shapes[LABELS] = backend.features_shape

    @property
    def action_names(self) -> tuple[str, ...]:
        """The actions' names, or their numbers where wrappers have changed them."""
        if not isinstance(space := self.action_space, gymnasium.spaces.Discrete):
            return ()
        names = self.base_env.own_action_names
        return names if space.n == len(names) else tuple(map(str, range(space.n)))

    def set_state(self, state: State) -> None:
        """Start from this state whenever the game next starts."""
        self.base_env.next_state = state

    def reset(
        self,
        *,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
        state: State | None = None,
    ) -> Reset:
        if state:
            self.set_state(state)
        obs, info = self.env.reset(seed=seed, options=options)
        return self._frame(obs), info

    def step(self, action: Any) -> Transition:
        obs, reward, terminated, truncated, info = self.env.step(action)
        return self._frame(obs), reward, terminated, truncated, info

    def advance(self, action: Any, opponent_action: int | None = None) -> TimeStep:
        """Take a step, and after a lost life go on into the next one.

        Wrappers get the agent's action alone. The opponent's holds for all their steps.
        """
        if opponent_action is not None:
            self._hold(opponent_action)
        try:
            frame, reward, terminated, truncated, info = self.step(action)
        finally:
            if opponent_action is not None:
                self._hold(None)
        step = TimeStep(frame, info, action, float(reward), bool(terminated), bool(truncated))
        if terminated or truncated:
            # A wrapper may draw its next frame into the same array.
            step.final_frame = {name: part.copy() for name, part in frame.items()}
            step.result = info.get("result")
            if not step.result:
                step.frame = self.reset()[0]
        return step

    def _hold(self, opponent_action: int | None) -> None:
        self.base_env.opponent_action = opponent_action
        if self._other_side:
            self._other_side.choose(opponent_action)

    def _frame(self, obs: Any) -> Parts:
        parts = self._layout(obs)
        if fight := self._labelled:
            parts[LABELS] = fight.features(fight.player)
        return parts


def build(
    build_spec: BuildSpec, state: State, on_frame: Callable[[], object] = lambda: None
) -> BuiltEnv:
    """Open a game's backend, and put the spec's layers around it."""
    backend = _backend(build_spec, state, on_frame)
    try:
        return BuiltEnv(build_spec, backend, state)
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
        open_emulator, build_spec.game, build_spec.rom, state, build_spec.rules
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
        layers = {player.layers for player in (spec, *build_spec.opponents)}
        if fast or (layers != {"all"} and not native.obstacle(build_spec.game.console)):
            emulator.go_native(layers, fast)
        backend.layers = spec.layers
        return backend
    except BaseException:
        emulator.close()
        raise
