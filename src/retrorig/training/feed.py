"""Where a trainer's steps come from: the interface, and the pool on this machine."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from retrorig.agents.policy import random_action_chances
from retrorig.config.learner import LearnerConfig
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.records import Memory
from retrorig.training.collect import Collector

Infos = dict[int, dict[str, Any]]
"""Of the workers that took a step."""


class Seat(Protocol):
    @property
    def state(self) -> State: ...
    @property
    def next_state(self) -> State: ...


class Seats(Protocol):
    """Workers whose states can be chosen."""

    @property
    def lanes(self) -> Sequence[Seat]: ...
    def load_states(self, states: Sequence[Any]) -> list[State]: ...
    def set_state(self, worker: int, state: State, now: bool = False) -> None: ...

    def hurry(self) -> None:
        """Somebody is waiting to stop."""


class Feed(Protocol):
    @property
    def seats(self) -> Seats: ...
    def start(self) -> None: ...

    def step(self, steps: int, learn: Callable[[int], None]) -> Infos:
        """Put one step of some workers into the memory. `learn` is told how many there are."""

    def take_metrics(self) -> dict[str, float]:
        """Since the last call."""

    def state_dict(self) -> dict[str, Any]:
        """`pool` has `orders`, and `lanes` with the names `state` and `next_state`."""

    def resume(self, tree: dict[str, Any], states: dict[str, State], remembers: bool) -> list[int]:
        """The workers that should have gone on with their games, and could not."""


def seat_again(seats: Seats, tree: dict[str, Any], states: Mapping[str, State]) -> None:
    """For a resume in which every worker starts a new game."""
    for worker, lane in zip(range(len(seats.lanes)), tree["pool"]["lanes"], strict=True):
        seats.set_state(worker, states[lane["next_state"]])


class LocalFeed:
    def __init__(
        self, pool: WorkerPool, collector: Collector, memory: Memory, settings: LearnerConfig
    ) -> None:
        self.seats, self._collector = pool, collector
        self._memory, self._settings = memory, settings

    def start(self) -> None:
        self._memory.start(self._collector.percept.obs)
        self.seats.take_cpu_seconds()  # Starting is not emulating.

    def step(self, steps: int, learn: Callable[[int], None]) -> Infos:
        workers = self.seats.workers
        epsilon = random_action_chances(steps, self._settings, workers)
        actions, step = self._collector.collect(epsilon, meanwhile=lambda: learn(workers))
        self._memory.add(actions, step, self._collector.carry)
        return dict(enumerate(step.info))

    def take_metrics(self) -> dict[str, float]:
        spent = self._collector.stopwatch.take() | {"emulating": self.seats.take_cpu_seconds()}
        return {f"seconds_{job}": seconds for job, seconds in spent.items()}

    def state_dict(self) -> dict[str, Any]:
        return {"pool": self.seats.state_dict(), "collector": self._collector.state_dict()}

    def resume(self, tree: dict[str, Any], states: dict[str, State], remembers: bool) -> list[int]:
        pool, collector, strayed = self.seats, self._collector, []
        in_mid_game = "collector" in tree  # A cluster's checkpoint is not.
        if in_mid_game:
            collector.load_state_dict(tree["collector"])
            strayed = pool.load_state_dict(tree["pool"], states)
        else:
            seat_again(pool, tree, states)
            assert pool.orders
            pool.orders.load_state_dict(tree["pool"]["orders"])
        anew = strayed if in_mid_game and remembers else list(range(pool.workers))
        for worker in anew:
            collector.restart(worker, pool.lanes[worker].next_state)
        self._memory.abandon(anew, collector.percept[anew].obs)
        pool.take_cpu_seconds()
        return strayed if remembers else []
