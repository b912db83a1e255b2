"""The learner's handle on one actor. It outlasts the actor."""

import math
import time
from collections import deque
from typing import Any

import ray

from retrorig.errors import RetrorigError, WorkerError
from retrorig.pool.clock import START_SECONDS
from retrorig.records import Progress, State
from retrorig.rollout.cluster.actor import Actor
from retrorig.rollout.cluster.messages import Request, Rollout

_QUEUED_ROLLOUTS = 2  # One to be made while the learner works through the other.
_RemoteActor: Any = ray.remote(Actor)


class ActorLostError(Exception):
    pass


class ActorHandle:
    def __init__(self, workers: range, cpus: float, patience_seconds: float) -> None:
        self.workers = workers
        self._cpus = cpus
        self._patience_seconds = patience_seconds
        self.swaps: list[tuple[int, State, bool]] = []
        self.losses = 0
        """In a row, with no rollout between them."""
        self.playing = False
        self._actor: Any = None
        self._calls: deque[Any] = deque()

    def launch(self, job: Any, states: list[State], seed: int, memories: list[bytes]) -> None:
        """Ask for the actor, which Ray starts once a node has room for it."""
        options = {"num_cpus": self._cpus, "scheduling_strategy": "SPREAD"}
        self._actor = _RemoteActor.options(**options).remote()
        self._placed = self._actor.__ray_ready__.remote()
        self._opening_since = math.inf
        self._calls = deque([self._actor.open.remote(job, self.workers, states, seed, memories)])
        self._weights = None
        self.swaps = []
        self.playing = False

    @property
    def next_call(self) -> Any:
        return self._calls[0]

    def ask(self, progress: Progress, weights: Any, opponents: list[Any]) -> None:
        """Fill the queue. An actor works only when asked, so it cannot run ahead of the learner."""
        while len(self._calls) < _QUEUED_ROLLOUTS:
            request = Request(progress, self.swaps, opponents)
            self.swaps = []
            fresh = None if weights is self._weights else weights
            self._weights = weights
            self._calls.append(self._actor.collect.remote(request, fresh))
        self._asked = time.monotonic()

    def take(self) -> Rollout | None:
        """Return the answer to `next_call`, which is ready. The actor's first has no rollout."""
        try:
            rollout: Rollout | None = ray.get(self._calls.popleft(), timeout=self._patience_seconds)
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
        self.playing = True
        self.losses = 0 if rollout else self.losses
        return rollout

    def check_pulse(self) -> None:
        """Check that an actor whose `next_call` is not ready has not been lost."""
        now = time.monotonic()
        patience = self._patience_seconds
        if self.playing and now - self._asked > patience:
            raise ActorLostError(f"It sent nothing for {patience:g} seconds.")
        if (
            not self.playing and ray.wait([self._placed], timeout=0)[0]
        ):  # No longer waiting for room.
            self._opening_since = min(self._opening_since, now)
            if now - self._opening_since > (seconds := max(patience, START_SECONDS)):
                raise ActorLostError(f"It did not open within {seconds:g} seconds.")

    def ask_to_close(self) -> Any:
        return self._actor.close.remote()

    def kill(self) -> None:
        if self._actor:
            ray.kill(self._actor)
