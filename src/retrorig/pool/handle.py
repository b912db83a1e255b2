"""The pool's handle on one worker. It outlasts the process, and can replay its episode."""

import warnings
from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np

from retrorig.errors import WorkerError
from retrorig.pool.process import WorkerProcess
from retrorig.records import State
from retrorig.tasks.build_spec import BuildSpec

_HEALTHY_STEPS = 1000
_ALONE = -1


class WorkerHandle:
    def __init__(
        self,
        index: int,
        build_spec: BuildSpec,
        state: State,
        seeder: np.random.Generator,
        deadline_seconds: float,
        max_failures: int,
    ) -> None:
        self._build_spec, self._seeder, self._max_failures = build_spec, seeder, max_failures
        self.process = WorkerProcess(f"Worker {index}", state, deadline_seconds)
        self.next_state = state
        self.returns: list[float] = []
        self._failures = self._loads = 0
        self._most_loads = build_spec.game and build_spec.game.console.loads_per_process
        self._begin(0, 0)

    @property
    def state(self) -> State:
        return self.process.state

    def _begin(self, seed: int, episode: int) -> None:
        """An episode is its state, the worker's seed, its number since then, and its actions."""
        self.process.state, self._seed, self._episode = self.next_state, seed, episode
        self._actions, self._cutting, self.fresh = array("i"), False, True
        self._loads += 1

    def set_state(self, state: State, now: bool) -> None:
        self.next_state, self._cutting = state, self._cutting or now
        self.process.send("set_state", state, now)

    def send_reset(self, seed: int | None = None) -> None:
        self._begin(int(self._seeder.integers(2**31)) if seed is None else seed, 0)
        self.process.send("reset", self._seed)

    def await_reset(self) -> None:
        try:
            self.process.receive()
        except WorkerError as error:
            self._replace(error, self._seed)
        self._renew_if_worn()

    def send_step(self, action: tuple[int, ...] | list[Any], value: float | None) -> None:
        """One number or two; or in a list, an action that has none and cannot be played again."""
        self.fresh = False
        if isinstance(action, list):
            self.process.send("step", action, value)
            return
        self._actions.extend((*action, _ALONE)[:2])
        self.process.send("step", action if action[1:] else action[0], value)

    def await_step(self) -> tuple[float, bool, bool, dict[str, Any]]:
        """If the worker failed, a new one has begun an episode, and `info` has the `incident`."""
        try:
            reward, terminated, truncated, info, new_episode = self.process.receive()
        except WorkerError as error:
            info = {"state": self.state.name, "incident": str(error)}
            self._replace(error, None)
            return 0.0, False, True, info
        if "result" in info and info["result"]["ending"] != "cut":
            self.returns.append(info["result"]["return"])
        self.fresh = "result" in info
        if self.fresh or len(self._actions) > 2 * _HEALTHY_STEPS:
            self._failures = 0
        if new_episode:
            self._begin(self._seed, self._episode + 1)
            self._renew_if_worn()
        return reward, terminated, truncated, info

    def _introduce(self) -> None:
        self.process.start(self._build_spec)
        self.process.env_info()
        self._loads = 0

    def _renew_if_worn(self) -> None:
        """Between episodes, where the new interpreter need only begin the same one again."""
        if self._most_loads and self._loads >= self._most_loads:
            try:
                self.process.call("renew")
                self._introduce()
                self.process.call("restore", self._seed, self._episode, [])
            except WorkerError as error:
                self._replace(error, None)

    def _replace(self, error: WorkerError, seed: int | None) -> None:
        while self._failures < self._max_failures:
            self._failures += 1
            warnings.warn(f"{str(error).rstrip()}\nA new worker takes its place.", stacklevel=1)
            old = self.process
            old.reap()
            self.process = WorkerProcess(old.label, self.next_state, old.deadline_seconds)
            try:
                self._introduce()
                self.send_reset(seed)
                self.process.receive()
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
            "seed": self._seed,
            "episode": self._episode,
            "actions": np.array(self._actions, np.int32),
            "seeder": self._seeder.bit_generator.state,
        }

    def send_restore(self, saved: dict[str, Any], states: Mapping[str, State]) -> None:
        """Have the worker play its episode again, which puts scripts and wrappers back too."""
        self._seeder.bit_generator.state = saved["seeder"]
        self.set_state(states[saved["state"]], False)
        self._begin(saved["seed"], saved["episode"])
        self._actions = array("i", saved["actions"].tolist())
        pairs = saved["actions"].reshape(-1, 2).tolist()
        actions = [own if other == _ALONE else (own, other) for own, other in pairs]
        self.process.send("restore", self._seed, self._episode, actions)
        self.set_state(states[saved["next_state"]], saved["cutting"])
