"""The pool's handle on one worker. It outlasts the process, and can replay its episode."""

import warnings
from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np

from retrorig.envs.actions import ActionMap
from retrorig.errors import WorkerError
from retrorig.pool.process import WorkerProcess, close_all
from retrorig.pool.protocol import ALONE, EnvInfo, Progress, finished_returns
from retrorig.records import State
from retrorig.tasks.build_spec import BuildSpec

_HEALTHY_STEPS = 1000


class WorkerHandle:
    """Follows a worker's progress, and hands it to a new process when the old one has to go."""

    def __init__(
        self,
        index: int,
        build_spec: BuildSpec,
        state: State,
        seeder: np.random.Generator,
        deadline_seconds: float,
        max_failures: int,
    ) -> None:
        self._build_spec = build_spec
        self._seeder = seeder
        self._max_failures = max_failures
        self.process = WorkerProcess(f"Worker {index}", state, deadline_seconds)
        self.next_state = state
        self._progress = Progress()
        self._failures = self._loads = 0
        self._most_loads = build_spec.game and build_spec.game.console.loads_per_process
        self._begin(0, 0)

    @property
    def state(self) -> State:
        return self.process.state

    @property
    def memory(self) -> bytes:
        return self._progress.memory

    def await_start(self) -> EnvInfo:
        env_info = self.process.env_info()
        self._numbered = bool(ActionMap(env_info.action_space).count)
        return env_info

    def _begin(self, seed: int | None, episode: int) -> None:
        """Note that an episode begins on the next state. Without a seed, one is drawn."""
        self.process.state = self.next_state
        self._progress.seed = int(self._seeder.integers(2**31)) if seed is None else seed
        self._progress.episode = episode
        self._progress.actions = array("i")
        self._cutting = False
        self.fresh = True
        self._loads += 1

    def set_state(self, state: State, now: bool) -> None:
        self.next_state = state
        self._cutting = self._cutting or now
        self.process.send("set_state", state, now)

    def send_reset(self, seed: int | None = None) -> None:
        self._begin(seed, 0)
        self.process.send("reset", self._progress.seed)

    def await_reset(self) -> None:
        try:
            self._progress.memory = self.process.receive()
        except WorkerError as error:
            self._replace(error, self._progress.seed)
        self._renew_if_worn()

    def send_step(self, value: float | None, action: Any, opponent: int | None = None) -> None:
        """Start a step. An action that has no number is not logged, and cannot be played again."""
        self.fresh = False
        if self._numbered:
            self._progress.actions.extend((action, ALONE if opponent is None else opponent))
        self.process.send("step", action, opponent, value)

    def await_step(self) -> tuple[float, bool, bool, dict[str, Any]]:
        """Wait for a step. If the worker failed, `info` has the `incident`, and another plays."""
        try:
            reward, terminated, truncated, info, memory = self.process.receive()
        except WorkerError as error:
            info = {"state": self.state.name, "incident": str(error)}
            self._replace(error, None)
            return 0.0, False, True, info
        progress = self._progress
        self.fresh = "result" in info
        if self.fresh:
            progress.returns += finished_returns(info)
        if self.fresh or len(progress.actions) > 2 * _HEALTHY_STEPS:
            self._failures = 0
        if memory is not None:
            progress.memory = memory
            self._begin(progress.seed, progress.episode + 1)
            self._renew_if_worn()
        return reward, terminated, truncated, info

    def get_total_rewards(self) -> list[float]:
        try:
            return self.process.call("get_total_rewards")
        except WorkerError:  # The next step replaces the process, and reports it.
            return list(self._progress.returns)

    def _hand_over(self) -> None:
        """Have a process that has just started begin the episode that was about to be played."""
        self.process.start(self._build_spec)
        self.await_start()
        self._loads = 0
        self.process.call("restore", self._progress)

    def _renew_if_worn(self) -> None:
        """Between episodes, swap a process whose core has leaked enough for a new one."""
        if self._most_loads and self._loads >= self._most_loads:
            try:
                old = self.process
                final = old.final
                close_all([old])
                self.process = WorkerProcess(old.label, old.state, old.deadline_seconds)
                self._hand_over()
                for name, part in final.items():
                    self.process.final[name][:] = part
            except WorkerError as error:
                self._replace(error, None)

    def _replace(self, error: WorkerError, seed: int | None) -> None:
        while self._failures < self._max_failures:
            self._failures += 1
            warnings.warn(f"{str(error).rstrip()}\nA new worker takes its place.", stacklevel=1)
            old = self.process
            old.reap()
            self.process = WorkerProcess(old.label, self.next_state, old.deadline_seconds)
            self._begin(seed, 0)
            try:
                self._hand_over()
                return
            except WorkerError as again:
                error = again
        if self._failures:
            raise WorkerError(
                f"A worker failed {self._failures + 1} times in a row. The last time: {error}"
            )
        raise error

    def state_dict(self) -> dict[str, Any]:
        return {
            "state": self.state.name,
            "next_state": self.next_state.name,
            "cutting": self._cutting,
            "seed": self._progress.seed,
            "episode": self._progress.episode,
            "actions": np.array(self._progress.actions, np.int32),
            "memory": np.array(bytearray(self._progress.memory), np.uint8),
            "seeder": self._seeder.bit_generator.state,
        }

    def send_restore(self, saved: dict[str, Any], states: Mapping[str, State]) -> None:
        """Have the worker play its episode again, which puts scripts and wrappers back too."""
        self._seeder.bit_generator.state = saved["seeder"]
        self.set_state(states[saved["state"]], False)
        self._begin(saved["seed"], saved["episode"])
        self._progress.actions = array("i", saved["actions"].tolist())
        self._progress.memory = saved["memory"].tobytes()
        self.process.send("restore", self._progress)
        self.set_state(states[saved["next_state"]], saved["cutting"])
