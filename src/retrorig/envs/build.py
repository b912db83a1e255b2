"""The one function that puts an environment together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium

from retrorig.envs.ale_machine import AleMachine, is_plain_ale
from retrorig.envs.episodes import EpisodicLife, FireOnReset, Monitor, Transition
from retrorig.envs.fight_machine import FightMachine
from retrorig.envs.gym_machine import GymMachine, make_registered
from retrorig.envs.layout import Arrange, Layout
from retrorig.envs.machine import Machine
from retrorig.envs.other_side import OtherSide, View
from retrorig.envs.pictures import Blank, StampIdentity, Warp, shows_screen
from retrorig.envs.plan import Plan
from retrorig.envs.recording import Recorder, ReplayRecorder, VideoRecorder
from retrorig.envs.retro_machine import RetroMachine
from retrorig.envs.reward import OwnReward, RewardFunction
from retrorig.envs.stepper import Stepper
from retrorig.envs.stock import RetroStepper
from retrorig.envs.user_wrappers import Outermost, wrapped
from retrorig.games.emulator import Emulator
from retrorig.games.fast.check import why_plain
from retrorig.games.states import State
from retrorig.user_code import imported


@dataclass(frozen=True)
class Built:
    """An environment of single frames, with the layers that a worker steers."""

    env: Arrange
    stepper: Stepper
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
        names = self.stepper.action_names
        return names if space.n == len(names) else tuple(map(str, range(space.n)))

    def step_pair(self, action: Any, opponent_action: int) -> Transition:
        """Wrappers get the agent's action alone. The opponent's holds for all their steps."""
        self._choose(opponent_action)
        try:
            return self.env.step(action)
        finally:
            self._choose(None)

    def _choose(self, opponent_action: int | None) -> None:
        self.stepper.opponent_action = opponent_action
        if self.other_side:
            self.other_side.choose(opponent_action)


def build(plan: Plan, state: State, on_frame: Callable[[], object] = lambda: None) -> Built:
    spec = plan.spec
    machine = _machine(plan, state, on_frame)
    try:
        env: gymnasium.Env
        env = stepper = (RetroStepper if machine.emulator else Stepper)(machine, spec, state)
        other_side = lives = None
        if isinstance(stepper, RetroStepper) and plan.rules and plan.views:
            env = other_side = OtherSide(stepper, plan.views)
        if shows_screen(env.observation_space):
            env = Warp(env, spec)
        if isinstance(machine, FightMachine) and spec.fight.observation == "pixels":
            env = StampIdentity(env, machine.identity)
        if spec.blank_probability:
            env = Blank(env, spec.blank_probability)
        env = monitor = Monitor(
            env, spec.max_episode_steps, machine.outcome, lambda: stepper.state.most_steps
        )
        recorder: Recorder
        if machine.emulator:
            env = recorder = ReplayRecorder(env, stepper, machine.emulator)
        else:
            env = recorder = VideoRecorder(env, stepper, machine.frame_rate / spec.frame_skip)
        if spec.reward:
            env = OwnReward(env, RewardFunction(spec.reward, machine))
        if spec.episodic_life:
            env = lives = EpisodicLife(env)
        if spec.fire_on_reset:
            env = FireOnReset(env)
        if spec.clip_rewards:
            env = gymnasium.wrappers.TransformReward(env, _sign)
        if spec.wrappers or spec.reward:
            env = Outermost(wrapped(env, spec.wrappers), stepper, monitor, recorder, lives)
        labelled = machine if plan.labels and isinstance(machine, FightMachine) else None
        env = Arrange(env, Layout(env.observation_space, spec, monitor.observation_space), labelled)
        actions = (env if spec.outer_spaces else stepper).action_space
        return Built(env, stepper, monitor, recorder, other_side, actions)
    except BaseException:
        machine.close()
        raise


def _machine(plan: Plan, state: State, on_frame: Callable[[], object]) -> Machine:
    spec = plan.spec
    if spec.factory:
        return GymMachine(imported(spec.factory)(), on_frame)
    if not (plan.game and plan.rom and plan.integration):
        made = make_registered(spec.game, plan.renders)
        return (AleMachine if spec.fast_frames and is_plain_ale(made) else GymMachine)(
            made, on_frame
        )
    open_emulator = partial(Emulator, plan.game, plan.rom, plan.integration, on_frame)
    fast = spec.fast_frames and not why_plain(open_emulator, plan.game, plan.rom, state)
    emulator = open_emulator()
    try:
        if rules := plan.rules:
            emulator.rewire(rules.second_player)
        machine = (
            FightMachine(emulator, spec, rules, plan.habits)
            if rules
            else RetroMachine(emulator, spec)
        )
        layers = {viewer.layers for viewer in (spec, *plan.views)}
        if fast or "sprites" in layers:
            emulator.go_native(layers, fast)
            machine.layers = spec.layers
        return machine
    except BaseException:
        emulator.close()
        raise


def _sign(reward: Any) -> float:
    return float((reward > 0) - (reward < 0))
