"""The one function that puts an environment together."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium

from retrorig.envs.episodes import EpisodicLife, FireOnReset, Monitor
from retrorig.envs.fight_machine import FightMachine
from retrorig.envs.gym_machine import GymMachine, make_registered
from retrorig.envs.machine import Machine
from retrorig.envs.other_side import OtherSide, View
from retrorig.envs.pictures import Arrange, Blank, StampIdentity, Warp, is_picture, picture_key
from retrorig.envs.plan import Plan
from retrorig.envs.recording import Recorder, ReplayRecorder, VideoRecorder
from retrorig.envs.retro_machine import RetroMachine
from retrorig.envs.stepper import Stepper
from retrorig.errors import InputError
from retrorig.games.emulator import Emulator
from retrorig.games.states import State


@dataclass(frozen=True)
class Built:
    """An environment of single frames, with the layers that a worker steers."""

    env: Arrange
    stepper: Stepper
    monitor: Monitor
    recorder: Recorder
    views: list[View]


def build(plan: Plan, state: State, on_frame: Callable[[], object] = lambda: None) -> Built:
    spec = plan.spec
    machine = _machine(plan, on_frame)
    try:
        env: gymnasium.Env
        env = stepper = Stepper(machine, spec, state)
        views = []
        if isinstance(machine, FightMachine) and plan.views:
            views = [View(machine, other) for other in plan.views]
            env = OtherSide(env, machine, views)
        if is_picture(env.observation_space) or picture_key(env.observation_space):
            env = Warp(env, spec)
        if isinstance(machine, FightMachine) and spec.fight.observation == "pixels":
            env = StampIdentity(env, machine.identity)
        if spec.blank_probability:
            env = Blank(env, spec.blank_probability)
        env = monitor = Monitor(env, spec.max_episode_steps, machine.outcome)
        recorder: Recorder
        if machine.emulator:
            env = recorder = ReplayRecorder(env, stepper, machine.emulator)
        else:
            env = recorder = VideoRecorder(env, stepper, machine.frame_rate / spec.frame_skip)
        if spec.episodic_life:
            env = EpisodicLife(env)
        if spec.fire_on_reset:
            env = FireOnReset(env)
        if spec.clip_rewards:
            env = gymnasium.wrappers.TransformReward(env, _sign)
        for wrapper in spec.wrappers:
            env = _imported(wrapper)(env)
        return Built(Arrange(env), stepper, monitor, recorder, views)
    except BaseException:
        machine.close()
        raise


def _machine(plan: Plan, on_frame: Callable[[], object]) -> Machine:
    spec = plan.spec
    if not (plan.game and plan.rom and plan.integration):
        made = (
            _imported(spec.factory)() if spec.factory else make_registered(spec.game, plan.renders)
        )
        return GymMachine(made, on_frame)
    emulator = Emulator(plan.game, plan.rom, plan.integration, on_frame)
    try:
        if plan.rules:
            return FightMachine(emulator, spec, plan.rules)
        return RetroMachine(emulator, spec)
    except BaseException:
        emulator.close()
        raise


def _sign(reward: Any) -> float:
    return float((reward > 0) - (reward < 0))


def _imported(code: str | Callable[..., Any]) -> Callable[..., Any]:
    if callable(code):
        return code
    try:
        return pkgutil.resolve_name(code)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {code}: {error}. The module must be in this folder or installed."
        ) from None
