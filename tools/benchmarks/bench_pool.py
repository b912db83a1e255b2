"""Steps a second on Airstriker: the bare emulator, Stable-Baselines3, turbo and retrorig's pool.

All skip 4 frames and take random actions; all but the first make stacks of four 84x84 grey frames.
"""

import argparse
import json
import multiprocessing
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import gymnasium
import numpy as np
import psutil
import stable_retro
from turns import Turn, medians, take_turns

import retrorig
from retrorig.tasks.opening import open_game

OPENED = open_game(retrorig.EnvSpec(game="Airstriker-Genesis"))
SPEC = OPENED.spec
GAME = OPENED.build_spec.game
BUTTONS = np.array(
    [[GAME.console.mask(name) >> bit & 1 for bit in range(12)] for name in SPEC.actions],
    np.uint8,
)


def stock_env() -> stable_retro.RetroEnv:
    actions = stable_retro.Actions.ALL
    return stable_retro.make(GAME.retro_name, render_mode=None, use_restricted_actions=actions)


@cache
def running_env() -> stable_retro.RetroEnv:
    """One per process, playing on from turn to turn."""
    env = stock_env()
    env.reset()
    return env


def rate(step: Callable[[], Any], seconds: float) -> float:
    """Calls a second."""
    calls, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        step()
        calls += 1
    return calls / elapsed


def bare(seconds: float) -> float:
    """The core alone, with no screen and no reward. It restarts at game over, as the others do."""
    env, rng = running_env(), np.random.default_rng()

    def step() -> None:
        env.em.set_button_mask(BUTTONS[rng.integers(len(BUTTONS))], 0)
        for _ in range(SPEC.frame_skip):
            env.em.step()
        if env.data["gameover"] == 1 and env.data["lives"] == 0:
            env.reset()

    return rate(step, seconds)


def sb3_env() -> gymnasium.Env:
    from stable_baselines3.common import atari_wrappers as atari

    space = gymnasium.spaces.Discrete(len(BUTTONS))
    env = gymnasium.wrappers.TransformAction(stock_env(), BUTTONS.__getitem__, space)
    return atari.ClipRewardEnv(atari.WarpFrame(atari.MaxAndSkipEnv(env, SPEC.frame_skip)))


def turbo_turn(stack: ExitStack, python: str, workers: int, seconds: float) -> Turn:
    actions = [[] if name == "NOOP" else name.split("+") for name in SPEC.actions]
    script = Path(__file__).with_name("turbo_rate.py")
    command = [python, script, json.dumps([str(OPENED.build_spec.rom), workers, actions])]
    turbo = stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, text=True))

    def turn() -> float:
        print(seconds, file=turbo.stdin, flush=True)
        return float(turbo.stdout.readline())

    return turn


def typical_memory(pids: list[int]) -> Any:
    used = sorted((psutil.Process(pid).memory_full_info() for pid in pids), key=lambda one: one.uss)
    return used[len(used) // 2]


def main() -> None:
    from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=2.0, help="per turn")
    parser.add_argument("--turbo", metavar="PYTHON", help="One with env-stableretro-turbo.")
    options = parser.parse_args()
    workers, seconds, cores = options.workers, options.seconds, len(os.sched_getaffinity(0))
    rng = np.random.default_rng(0)

    def vector_rate(envs: Any) -> float:
        return workers * rate(lambda: envs.step(rng.integers(len(BUTTONS), size=workers)), seconds)

    sb3 = VecFrameStack(SubprocVecEnv([sb3_env] * workers), SPEC.frame_stack)
    with (
        multiprocessing.get_context("spawn").Pool(cores) as processes,
        retrorig.WorkerPool(SPEC, workers) as pool,
        retrorig.WorkerPool(SPEC.replace(fast_frames=False), workers) as whole,
        ExitStack() as stack,
    ):
        sb3.reset()
        pool.reset()
        whole.reset()
        turns = {
            "bare emulator": lambda: sum(processes.map(bare, [seconds] * cores, 1)),
            "Stable-Baselines3": lambda: vector_rate(sb3),
            "retrorig, whole frames": lambda: vector_rate(whole),
            "retrorig": lambda: vector_rate(pool),
        }
        if options.turbo:
            turns["turbo"] = turbo_turn(stack, options.turbo, workers, seconds)
        speeds = medians(take_turns(turns, options.rounds))
        memory = {
            "Stable-Baselines3": typical_memory([one.pid for one in sb3.venv.processes]),
            "retrorig, whole frames": typical_memory(whole.pids),
            "retrorig": typical_memory(pool.pids),
        }
    sb3.close()

    for name, speed in speeds.items():
        print(f"{name:22} {speed:5.0f} steps/s   retrorig is {speeds['retrorig'] / speed:.2f}x")
    for name, used in memory.items():
        print(
            f"{name:22} worker: {used.uss / 1e6:.1f} MB private, {used.pss / 1e6:.0f} MB "
            f"proportional, {used.rss / 1e6:.0f} MB resident"
        )


if __name__ == "__main__":
    main()
