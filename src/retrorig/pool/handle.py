"""The pool's handle on one worker. It outlasts the process, and can replay its episode."""

import warnings
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from retrorig.errors import RetrorigError, WorkerError
from retrorig.pool.process import WorkerProcess, close_all
from retrorig.pool.protocol import (
    SLICE,
    STEP,
    EnvInfo,
    Progress,
    StepAnswer,
    finished_returns,
)
from retrorig.records import State
from retrorig.tasks.build_spec import BuildSpec

_HEALTHY_STEPS = 1000


@dataclass(frozen=True)
class Crew:
    """Holds what all the workers of a pool have in common."""

    build_spec: BuildSpec
    workers: int
    table_file: int
    tells_info: bool
    deadline_seconds: float
    max_failures: int


class WorkerHandle:
    """Follows a worker's progress, and hands it to a new process when the old one has to go."""

    def __init__(self, index: int, crew: Crew, state: State, seeder: np.random.Generator) -> None:
        self._index = index
        self._crew = crew
        self._seeder = seeder
        self.process = WorkerProcess(
            f"Worker {index}", state, crew.deadline_seconds, crew.table_file
        )
        self._told_state = state
        """The state that the worker will go on to, as far as it knows."""
        self._untold: tuple[State, bool] | None = None
        """A `set_state` that waits for the end of the step under way."""
        self.stepping = False
        self._answer: Any = None
        self._turns = self._slices = 0
        self._progress = Progress()
        self._failures = self._loads = 0
        game = crew.build_spec.game
        self._most_loads = game and game.console.loads_per_process
        self._begin(0, 0)

    @property
    def state(self) -> State:
        return self.process.state

    @property
    def next_state(self) -> State:
        return self._untold[0] if self._untold else self._told_state

    @property
    def memory(self) -> bytes:
        return self._progress.memory

    def await_start(self) -> EnvInfo:
        env_info: EnvInfo = self.process.receive()
        return env_info

    def seat(self) -> None:
        """Give the worker its row. The table must have its size by now."""
        self.process.send("sit", self._index, self._crew.workers, self._crew.tells_info)

    def _begin(self, seed: int | None, episode: int) -> None:
        """Note that an episode begins on the next state. Without a seed, one is drawn."""
        self._forgive_if_healthy()
        self.process.state = self._told_state
        self._progress.seed = int(self._seeder.integers(2**31)) if seed is None else seed
        self._progress.episode = episode
        self._progress.actions = array("i")
        self._cutting = False
        self.fresh = True
        self._loads += 1

    def _forgive_if_healthy(self) -> None:
        if len(self._progress.actions) > 2 * (_HEALTHY_STEPS + 1):
            self._failures = 0

    def set_state(self, state: State, now: bool) -> None:
        if self.stepping:
            self._untold = state, now or bool(self._untold and self._untold[1])
            return
        self._told_state = state
        self._untold = None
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

    def send_step(self, action: int, opponent_action: int) -> None:
        """Start the step that the table orders, and log its actions."""
        self._progress.actions.extend((action, opponent_action))
        self.fresh = False
        self.stepping = True
        self.process.signal_step()

    def send_unnumbered_step(self, action: Any, value: float | None) -> None:
        """Start a step whose action has no number. It is not logged, and cannot be played again."""
        self.fresh = False
        self.stepping = True
        self.process.send("step", action, None, value)

    def take_turn(self) -> bool:
        """Wait for one more slice of the step under way, and return whether it was the last."""
        self._turns += 1
        while self._slices < self._turns and self._answer is None:
            self._listen()
        return self._slices < self._turns

    def settle(self) -> None:
        """Wait until any step under way has been played. Its turns still come as they would."""
        while self.stepping and self._answer is None:
            self._listen()

    def _listen(self) -> None:
        try:
            message = self.process.receive()
        except RetrorigError as error:
            message = error
        if message is SLICE:
            self._slices += 1
        else:
            self._answer = message

    def finish_step(self) -> dict[str, Any]:
        """Return the step's info. A failure puts its `incident` there, and another plays on."""
        if self._answer is None:
            self.settle()
        answer, self._answer = self._answer, None
        self.stepping = False
        self._turns = self._slices = 0
        info = {} if answer is STEP else self._follow(answer)
        if self._untold:
            self.set_state(*self._untold)
        return info

    def _follow(self, answer: StepAnswer | RetrorigError) -> dict[str, Any]:
        if isinstance(answer, WorkerError):
            info = {"state": self.state.name, "incident": str(answer)}
            self._replace(answer, None)
            return info
        if isinstance(answer, RetrorigError):
            raise answer
        info, memory = answer
        info.pop("incident", None)  # The key is ours, whatever the game calls its variables.
        progress = self._progress
        if "result" in info:
            self.fresh = True
            self._failures = 0
            progress.returns += finished_returns(info)
        if memory is not None:
            progress.memory = memory
            self._begin(progress.seed, progress.episode + 1)
            self._renew_if_worn()
        return info

    def get_total_rewards(self) -> list[float]:
        try:
            return self.process.call("get_total_rewards")
        except WorkerError:  # The next step replaces the process, and reports it.
            return list(self._progress.returns)

    def _hand_over(self) -> None:
        """Have a new process begin the episode that was about to be played."""
        old = self.process
        self.process = WorkerProcess(
            old.label, old.state, old.deadline_seconds, self._crew.table_file
        )
        self.process.start(self._crew.build_spec)
        self.await_start()
        self.seat()
        self._loads = 0
        self.process.call("restore", self._progress)

    def _renew_if_worn(self) -> None:
        """Between episodes, swap a process whose core has leaked enough for a new one."""
        if self._most_loads and self._loads >= self._most_loads:
            try:
                close_all([self.process])
                self._hand_over()
            except WorkerError as error:
                self._replace(error, None)

    def _replace(self, error: WorkerError, seed: int | None) -> None:
        self._forgive_if_healthy()
        self._told_state = self.next_state
        self._untold = None
        while self._failures < self._crew.max_failures:
            self._failures += 1
            warnings.warn(f"{str(error).rstrip()}\nA new worker takes its place.", stacklevel=1)
            self.process.reap()
            self._progress.actions = array("i")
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
        """Return the worker's place before any step under way, and that step apart."""
        actions = self._progress.actions.tolist()
        under_way = None
        if self.stepping:
            under_way = {"actions": actions[-2:], "turns": self._turns}
            under_way |= {"told_state": self._told_state.name, "told_to_cut": self._cutting}
        return {
            "state": self.state.name,
            "next_state": self.next_state.name,
            "cutting": self._untold[1] if self._untold else self._cutting and not self.stepping,
            "seed": self._progress.seed,
            "episode": self._progress.episode,
            "actions": np.array(actions[:-2] if self.stepping else actions, np.int32),
            "under_way": under_way,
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

    def prepare_for(self, under_way: dict[str, Any], states: Mapping[str, State]) -> None:
        """Tell the worker what it knew when the step under way began."""
        self.set_state(states[under_way["told_state"]], under_way["told_to_cut"])
        self._turns = under_way["turns"]
