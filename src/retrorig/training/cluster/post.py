"""One actor's place in a run. It outlasts the actor."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import ray

from retrorig.errors import RetrorigError, WorkerError
from retrorig.games.states import State
from retrorig.training.cluster.actor import Actor
from retrorig.training.cluster.messages import Request, Shipment

_QUEUED_SHIPMENTS = 2  # One to be made while the learner works through the other.
_RemoteActor: Any = ray.remote(Actor)


class ActorLostError(Exception):
    pass


class Post:
    def __init__(self, workers: range, cpus: float, patience_seconds: float) -> None:
        self.workers, self._cpus, self._patience_seconds = workers, cpus, patience_seconds
        self.swaps: list[tuple[int, State, bool]] = []
        self.losses = 0
        """In a row, with no shipment between them."""
        self.playing = False
        self._calls: deque[Any] = deque()

    def hire(self, job: Any, states: list[State], seed: int) -> None:
        """Ray starts the actor once a node has room for it."""
        options = {"num_cpus": self._cpus, "scheduling_strategy": "SPREAD"}
        self._actor = _RemoteActor.options(**options).remote()
        self._calls = deque([self._actor.open.remote(job, self.workers, states, seed)])
        self._release, self.swaps, self.playing = None, [], False

    @property
    def next_call(self) -> Any:
        return self._calls[0]

    def ask(self, steps: int, publish: Callable[[], Any]) -> None:
        """Fill the queue. An actor works only when asked, so it cannot run ahead of the learner."""
        while len(self._calls) < _QUEUED_SHIPMENTS:
            request, self.swaps = Request(steps, self.swaps), []
            release = publish()
            fresh, self._release = None if release is self._release else release, release
            self._calls.append(self._actor.collect.remote(request, fresh))
        self._asked = time.monotonic()

    def take(self) -> Shipment | None:
        """The answer to `next_call`, which is ready. The actor's first has no shipment."""
        try:
            shipment: Shipment | None = ray.get(
                self._calls.popleft(), timeout=self._patience_seconds
            )
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, WorkerError) and not self.playing:
                # These workers did start on the learner's machine, so the node is at fault.
                raise ActorLostError(error.cause) from None
            if isinstance(error.cause, RetrorigError):
                raise error.cause from None
            if not isinstance(error.cause, ray.exceptions.RayError):
                raise WorkerError(f"An actor raised:\n{error.traceback_str}") from None
            raise ActorLostError(error.cause) from None
        except ray.exceptions.RayError as error:
            raise ActorLostError(error) from None
        self.playing, self.losses = True, 0 if shipment else self.losses
        return shipment

    def check_pulse(self) -> None:
        """For an actor whose `next_call` is not ready."""
        if self.playing and time.monotonic() - self._asked > self._patience_seconds:
            raise ActorLostError(f"It sent nothing for {self._patience_seconds:g} seconds.")

    def ask_to_close(self) -> Any:
        return self._actor.close.remote()

    def dismiss(self) -> None:
        ray.kill(self._actor)
