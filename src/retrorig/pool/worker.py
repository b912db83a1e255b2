"""The worker process: one environment that obeys the master's commands."""

import fcntl
import gc
import os
import pickle
import random
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cv2
import numpy as np

from retrorig.envs.actions import ActionMap
from retrorig.envs.build import build
from retrorig.envs.recording import RecordRequest
from retrorig.errors import InputError, ScriptError
from retrorig.observations import Parts
from retrorig.pool.protocol import BAD_INPUT, FAILED, OK, EnvInfo, Pipe, frame_counter, frame_slots
from retrorig.records import State
from retrorig.streams import forgiving_output
from retrorig.tasks.build_spec import BuildSpec

# The master may send these while a step is under way.
_UNANSWERED = ("set_state", "record")


def _frame_counting(shared_file: int) -> Callable[[], None]:
    counter = frame_counter(shared_file)

    def count_frame() -> None:
        counter[0] += 1

    return count_frame


class Worker:
    def __init__(self, build_spec: BuildSpec, state: State, shared_file: int) -> None:
        built = build(build_spec, state, _frame_counting(shared_file))
        self._built, self._recorder = built, built.recorder
        self._env, self._base_env, self._monitor = built.env, built.base_env, built.monitor
        self._has_code = bool(build_spec.spec.wrappers or build_spec.spec.reward)
        self._action_map, self._assigned = ActionMap(built.action_space), state
        self.env_info = EnvInfo(
            self._env.shapes,
            built.action_names,
            built.action_space,
            [view.shapes for view in built.views],
            [view.actions for view in built.views],
            range(len(self._base_env.action_names)),
        )
        self._newest, self._final, *others = frame_slots(shared_file, self.env_info)
        self._views = list(zip(built.views, others, strict=True))
        self.commands: dict[str, Callable[..., Any]] = {
            "step": self.step,
            "reset": self.reset,
            "set_state": self.set_state,
            "record": self.record,
            "restore": self.restore,
            "renew": self._env.close,
            "save_state": lambda: (emulator := self._base_env.backend.emulator) and emulator.save(),
            "render": self.render,
            "close": self._env.close,
        }

    def reset(self, seed: int, episode: int = 0) -> None:
        """A wrapper may take a reset for the start of the next life. This one restarts the game."""
        if not self._begin(seed, episode):
            self._monitor.reset(seed=_episode_seed(seed, episode))
            self._begin(seed, episode)
        self._seed, self._episode = seed, episode

    def _begin(self, seed: int, episode: int) -> bool:
        """Whether the game has started again."""
        own, resets = _episode_seed(seed, episode), self._base_env.resets
        if self._has_code:  # It may draw from these, and an episode should be repeatable.
            random.seed(own)
            np.random.seed(own % 2**32)
        self._show(self._env.reset(seed=own)[0], self._newest)
        return self._base_env.resets > resets

    def _show(self, frame: Parts, slot: Parts) -> None:
        _copy(frame, slot)
        for view, own_slot in self._views:
            _copy(view.seen, own_slot)

    def step(self, action: Any, value: float | None = None) -> tuple[float, bool, bool, dict, bool]:
        """Takes a number, a pair of them, or where actions have no numbers a list of one.

        The last value tells whether the game has started again.
        """
        self._recorder.value = value
        if isinstance(action, tuple):
            own = self._action_map.action(action[0])
            frame, reward, terminated, truncated, info = self._built.step_pair(own, action[1])
        else:
            own = self._action_map.action(action) if self._action_map.count else action[0]
            frame, reward, terminated, truncated, info = self._env.step(own)
        ended = bool(terminated or truncated)
        self._show(frame, self._final if ended else self._newest)
        new_episode = "result" in info and self._begin(self._seed, self._episode + 1)
        self._episode += new_episode
        if ended and "result" not in info:  # A life is lost.
            self._show(self._env.reset()[0], self._newest)
        return float(reward), bool(terminated), bool(truncated), info, new_episode

    def restore(self, seed: int, episode: int, actions: list[Any]) -> bool:
        """Whether the episode lasted through its actions, as it did before."""
        self.reset(seed, episode)
        return not any(self.step(action)[4] for action in actions)

    def render(self) -> Any:
        """Having no picture is no failure, so the refusal is an answer."""
        try:
            return self._base_env.render()
        except InputError as refusal:
            return refusal

    def record(self, request: RecordRequest) -> None:
        self._recorder.request = request

    def set_state(self, state: State, now: bool) -> None:
        if state != self._assigned:  # Otherwise one that a wrapper has loaded stays.
            self._base_env.next_state = self._assigned = state
        if now:
            self._monitor.cut()


def _episode_seed(seed: int, episode: int) -> int:
    """Each episode has a seed of its own, so that any one can be played again by itself."""
    if not episode:
        return seed
    return int(np.random.SeedSequence([seed, episode]).generate_state(1)[0] >> 1)


def _copy(frame: Parts, slot: Parts) -> None:
    for name, part in frame.items():
        slot[name][:] = part


def _serve(pipe: Pipe, shared_file: int) -> None:
    search_path, packed_task, state = pipe.receive()
    sys.path[:] = search_path  # So that users' modules import as they do in the master.
    task = pickle.loads(packed_task)
    if not isinstance(task, BuildSpec):
        pipe.send((OK, None))
        pipe.send((OK, task(_frame_counting(shared_file))))
        return
    worker = Worker(task, state, shared_file)
    pipe.send((OK, worker.env_info))
    command = None
    try:
        while command != "close":
            command, *arguments = pipe.receive()
            if command not in worker.commands:
                known = ", ".join(worker.commands)
                raise ValueError(f"unknown command {command!r}; known: {known}")
            answer = worker.commands[command](*arguments)
            if command not in _UNANSWERED:
                pipe.send((OK, answer))
            if command == "renew":  # The same pid and pipes, without what a core has leaked.
                os.execv(sys.executable, sys.orig_argv)
    except Exception:
        with suppress(Exception):
            worker.commands["close"]()  # It keeps the episode being recorded.
        raise


def _die_with_master(lifeline: int) -> None:
    """On Linux, the master's end closing raises SIGIO, which ends us even inside native code."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


@forgiving_output()
def main() -> None:
    pipe_descriptor, shared_file, lifeline = map(int, sys.argv[1:])
    _die_with_master(lifeline)
    gc.freeze()  # No later collection, and not the exit, need walk through the imports.
    gc.enable()
    cv2.setNumThreads(0)
    # The learner cannot be spread over cores as the workers can, so it goes first.
    os.nice(max(0, os.getpriority(os.PRIO_PROCESS, os.getppid()) + 5 - os.nice(0)))
    if sys.platform == "linux":
        # A batch process does not push the master off its core on waking, so the master gets
        # all its commands out, and starts to learn, at once.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    pipe = Pipe(socket.socket(fileno=pipe_descriptor))
    try:
        _serve(pipe, shared_file)
    except Exception as error:
        told = f"ScriptError: {error}" if isinstance(error, ScriptError) else traceback.format_exc()
        with suppress(OSError):  # The master may be gone.
            pipe.send((BAD_INPUT, str(error)) if isinstance(error, InputError) else (FAILED, told))
