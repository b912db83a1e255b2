"""The worker process: one environment that obeys the master's commands."""

import math
import pickle
import random
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from retrorig.envs.actions import ActionMap
from retrorig.envs.build import build
from retrorig.envs.memory import WrapperMemory
from retrorig.envs.recording import RecordRequest
from retrorig.errors import InputError, ScriptError
from retrorig.observations import Parts
from retrorig.pool.protocol import (
    ALONE,
    BAD_INPUT,
    FAILED,
    OK,
    SLICE,
    STEP,
    EnvInfo,
    Pipe,
    Progress,
    StepAnswer,
    finished_returns,
    frame_counter,
)
from retrorig.pool.slices import SLICES_PER_RESET, Slicer
from retrorig.pool.table import Table, rows_of
from retrorig.records import State
from retrorig.streams import forgiving_output
from retrorig.tasks.build_spec import BuildSpec

_UNANSWERED = ("sit", "set_state", "record")


def _frame_counting(
    counter_file: int, also: Callable[[], None] = lambda: None
) -> Callable[[], None]:
    counter = frame_counter(counter_file)

    def count_frame() -> None:
        counter[0] += 1
        also()

    return count_frame


class Worker:
    """Plays one environment by the `commands` that the master sends."""

    def __init__(
        self, build_spec: BuildSpec, state: State, counter_file: int, table_file: int | None = None
    ) -> None:
        self._slicer = Slicer(build_spec.spec.frame_skip)
        on_frame = _frame_counting(counter_file, self._slicer.note_frame)
        self._env = env = build(build_spec, state, on_frame)
        self._slicer.emulator = env.base_env.backend.emulator
        emulated = build_spec.game or build_spec.spec.game.startswith("ALE/")
        self._reset_slices = SLICES_PER_RESET if emulated and not build_spec.spec.factory else 0
        self._table_file = table_file
        self._has_code = bool(build_spec.spec.wrappers or build_spec.spec.reward)
        self._wrappers_read_info = bool(
            env.users_objects or self._has_code or build_spec.spec.episodic_life
        )
        self._action_map = ActionMap(env.action_space)
        self._assigned = state
        self._loaded = SimpleNamespace(state=None)
        """The name and bytes of a state that a wrapper has loaded for the coming episodes."""
        self._memory = WrapperMemory(env.users_objects and [*env.users_objects, self._loaded])
        self._returns: list[float] = []
        self.env_info = EnvInfo(
            env.shapes,
            env.action_names,
            env.action_space,
            [player.shapes for player in env.second_players],
            [player.actions for player in env.second_players],
            range(len(env.base_env.action_names)),
        )
        self._use(Table(self.env_info), 0)
        self.commands: dict[str, Callable[..., Any]] = {
            "step": self.step,
            "reset": self.reset,
            "close": env.close,
            "get_total_rewards": lambda: self._returns,
            # The rest serve the shared table, matchmaking, recording and recovery.
            "sit": self.sit,
            "set_state": self.set_state,
            "record": self.record,
            "render": self.render,
            "save_state": self.save_state,
            "remember": self.remember,
            "restore": self.restore,
        }

    def sit(self, row: int, workers: int, tells_info: bool) -> None:
        """Take a row of the pool's table. Without `tells_info`, only episodes' ends send any."""
        self._use(Table(self.env_info, workers, self._table_file), row)
        self._tells_info = tells_info
        self._env.base_env.reads_variables = tells_info or self._wrappers_read_info

    def _use(self, table: Table, row: int) -> None:
        self._order = table.orders[row : row + 1]
        self._outcome = table.outcomes[row : row + 1]
        self._newest = rows_of(table.newest, row)
        self._final = rows_of(table.final, row)
        others = (rows_of(frames, row) for frames in table.opponents)
        self._second_players = list(zip(self._env.second_players, others, strict=True))

    def step_as_ordered(self, report_slice: Callable[[], None]) -> StepAnswer | None:
        """Take the step that the table orders. Return None if the table says all about it."""
        action, opponent_action, value = self._order.item()
        self._slicer.begin(report_slice)
        answer = self.step(
            action,
            None if opponent_action == ALONE else opponent_action,
            None if math.isnan(value) else round(value, 3),
        )
        self._slicer.end()
        return answer if self._tells_info or "result" in answer[0] else None

    def step(
        self, action: Any, opponent_action: int | None = None, value: float | None = None
    ) -> StepAnswer:
        """Take a step, and begin the next episode if it ends this one."""
        self._env.recorder.value = value
        own = self._action_map.action(action) if self._action_map.count else action
        step = self._env.advance(own, opponent_action)
        if step.final_frame:
            _copy(step.final_frame, self._final)
        self._show(step.frame)
        memory = None
        if step.result:
            self._returns += finished_returns(step.info)
            carried = self._carried()
            self._slicer.note_slices(self._reset_slices)
            if self._begin(self._seed, self._episode + 1):
                self._episode += 1
                memory = carried
        self._outcome[0] = step.reward, step.terminated, step.truncated
        return step.info, memory

    def reset(self, seed: int, episode: int = 0) -> bytes:
        """Start the game again, and return what the user's wrappers carry into that episode."""
        carried = self._carried()
        if not self._begin(seed, episode):  # A wrapper has only gone on to the next life.
            self._env.whole_game.reset(seed=_episode_seed(seed, episode))
            self._begin(seed, episode)
        self._seed = seed
        self._episode = episode
        return carried

    def _carried(self) -> bytes:
        state = self._env.base_env.next_state
        self._loaded.state = None if state == self._assigned else (state.name, state.packed)
        return self._memory.save()

    def _begin(self, seed: int, episode: int) -> bool:
        """Reset the environment, and return whether the game has started again."""
        own = _episode_seed(seed, episode)
        resets = self._env.base_env.resets
        if self._has_code:  # It may draw from these, and an episode should be repeatable.
            random.seed(own)
            np.random.seed(own % 2**32)
        self._show(self._env.reset(seed=own)[0])
        return self._env.base_env.resets > resets

    def _show(self, frame: Parts) -> None:
        _copy(frame, self._newest)
        for player, slot in self._second_players:
            _copy(player.frame, slot)

    def remember(self, memory: bytes) -> None:
        """Give the user's wrappers what they carried in another process."""
        if memory:
            self._env.whole_game.reset(seed=0)  # Wrappers that remember a game expect to find one.
            self._memory.restore(memory)
            if self._loaded.state:
                self._env.set_state(State(*self._loaded.state))

    def restore(self, progress: Progress) -> bool:
        """Take up another process's work. Return whether its episode lasted as it did before."""
        self.remember(progress.memory)
        self.reset(progress.seed, progress.episode)
        lasted = all(self.step(*pair)[1] is None for pair in progress.action_pairs())
        self._returns = progress.returns
        return lasted

    def render(self) -> Any:
        """Return the screen, or the refusal, since having no picture is no failure."""
        try:
            return self._env.base_env.render()
        except InputError as refusal:
            return refusal

    def save_state(self) -> bytes | None:
        emulator = self._env.base_env.backend.emulator
        return emulator.save() if emulator else None

    def record(self, request: RecordRequest) -> None:
        self._env.recorder.request = request

    def set_state(self, state: State, now: bool) -> None:
        if state != self._assigned:  # Otherwise one that a wrapper has loaded stays.
            self._env.set_state(state)
            self._assigned = state
        if now:
            self._env.monitor.cut()


def _episode_seed(seed: int, episode: int) -> int:
    """Give each episode a seed of its own, so that any one can be played again by itself."""
    if not episode:
        return seed
    return int(np.random.SeedSequence([seed, episode]).generate_state(1)[0] >> 1)


def _copy(frame: Parts, slot: Parts) -> None:
    for name, part in frame.items():
        slot[name][:] = part


def _serve(pipe: Pipe, counter_file: int, table_file: int | None) -> None:
    packed_task, state = pipe.receive()
    task = pickle.loads(packed_task)
    if not isinstance(task, BuildSpec):
        pipe.send((OK, None))
        pipe.send((OK, task(_frame_counting(counter_file))))
        return
    worker = Worker(task, state, counter_file, table_file)
    pipe.send((OK, worker.env_info))
    command = None
    report_slice = partial(pipe.write, SLICE)
    try:
        while command != "close":
            if (message := pipe.receive()) is STEP:
                if told := worker.step_as_ordered(report_slice):
                    pipe.send((OK, told))
                else:
                    pipe.write(STEP)
                continue
            command, *arguments = message
            if command not in worker.commands:
                known = ", ".join(worker.commands)
                raise ValueError(f"unknown command {command!r}; known: {known}")
            answer = worker.commands[command](*arguments)
            if command not in _UNANSWERED:
                pipe.send((OK, answer))
    except Exception:
        with suppress(Exception):
            worker.commands["close"]()  # It keeps the episode being recorded.
        raise


@forgiving_output()
def main(commands: int, answers: int, counter_file: int, table_file: int | None = None) -> None:
    pipe = Pipe(commands, answers)
    try:
        _serve(pipe, counter_file, table_file)
    except Exception as error:
        told = f"ScriptError: {error}" if isinstance(error, ScriptError) else traceback.format_exc()
        with suppress(OSError):  # The master may be gone.
            pipe.send((BAD_INPUT, str(error)) if isinstance(error, InputError) else (FAILED, told))
