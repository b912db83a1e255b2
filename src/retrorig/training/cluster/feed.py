"""The learner's side of a cluster: shipments in, weights and states out."""

import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import ray

from retrorig.agents.learner import QLearner
from retrorig.config.run import Config
from retrorig.envs.resolve import retro_game
from retrorig.errors import WorkerError
from retrorig.files import write_new
from retrorig.games.bundle import Bundle
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.pool.orders import Orders
from retrorig.records import Memory
from retrorig.runs import Run
from retrorig.training.cluster.connect import node_cpus, share_out
from retrorig.training.cluster.messages import Job, Release, Shipment, Tick, unpack
from retrorig.training.cluster.post import ActorLostError, Post
from retrorig.training.feed import Infos, seat_again
from retrorig.training.stopwatch import Stopwatch

_POLL_SECONDS = 0.5
_POLLS_BEFORE_WARNING = 120
_CLOSE_SECONDS = 10
_PATIENCE_DEADLINES = 4  # An actor may first have to wait out a worker of its own, and replace it.


@dataclass
class _Seat:
    state: State
    next_state: State


class ClusterFeed:
    """A step is one tick of whichever actor has shipped, so a slow or lost one holds nobody up."""

    def __init__(
        self,
        config: Config,
        run: Run,
        probe: WorkerPool,
        first: Sequence[State],
        known: Sequence[State],
        memory: Memory,
        learner: QLearner,
    ) -> None:
        """`probe` finds and tries states here. `first` are the workers' own among the `known`."""
        self._config, self._run, self._memory, self._learner = config, run, memory, learner
        self.seats, self.load_states = self, probe.load_states
        self.lanes = [_Seat(state, state) for state in first]
        self._states = {state.name: state for state in known}
        spans, cpus = share_out(config.workers, config.actors, node_cpus())
        patience_seconds = _PATIENCE_DEADLINES * config.deadline_seconds
        self._posts = [Post(span, cpus, patience_seconds) for span in spans]
        game = retro_game(config.env)
        bundle = Bundle.of(game) if game else None
        self._job = ray.put(Job(version("retrorig"), config, bundle, list(known)))
        self._orders = Orders(run.replays, config.record_every, config.record_best)
        self._seeder = np.random.default_rng([config.seed, 4])
        self._cpu_seconds = time.process_time()
        self._ticks: deque[Tick] = deque()
        self._release: Any = None
        self._released_step, self._hired, self._steps = 0, False, 0
        self._stopwatch = Stopwatch("learning", "waiting")
        self._sums = defaultdict[str, float](float)
        self._empty_polls, self._cpus = 0, cpus

    def start(self) -> None:
        self._hired = True
        for post in self._posts:
            self._hire(post)

    def _hire(self, post: Post) -> None:
        seats = [self.lanes[worker] for worker in post.workers]
        for seat in seats:
            seat.state = seat.next_state
        post.hire(self._job, [seat.state for seat in seats], int(self._seeder.integers(2**31)))

    def set_state(self, worker: int, state: State, now: bool = False) -> None:
        self.lanes[worker].next_state = self._states[state.name] = state
        post = next(post for post in self._posts if worker in post.workers)
        own = worker - post.workers.start
        now = now or any(cut for other, _, cut in post.swaps if other == own)
        post.swaps = [*(swap for swap in post.swaps if swap[0] != own), (own, state, now)]

    def hurry(self) -> None:
        """No wait here is long."""

    def step(self, steps: int, learn: Callable[[int], None]) -> Infos:
        self._steps = steps
        if not self._ticks:
            self._receive()
        if not self._ticks:
            return {}
        tick, workers = self._ticks.popleft(), self._sender.workers
        lag = self._learner.updates - self._shipment.updates
        self._count(ticks=1, lag=lag)
        with self._stopwatch.timing("learning"):
            started = time.process_time()
            learn(len(workers))
            self._count(learning=time.process_time() - started)
        self._memory.add(tick.actions, tick.step, tick.carry, np.array(workers))
        for worker, name, info in zip(workers, tick.playing, tick.step.info, strict=True):
            self.lanes[worker].state = self._states[name]
            if "result" in info:
                self._keep_replay(info["state"], info["result"])
        return dict(zip(workers, tick.step.info, strict=True))

    def _receive(self) -> None:
        calls = [post.next_call for post in self._posts]
        with self._stopwatch.timing("waiting"):
            ray.wait(calls, timeout=_POLL_SECONDS)
        ready = ray.wait(calls, num_returns=len(calls), timeout=0)[0]
        for post, call in zip(list(self._posts), calls, strict=True):
            try:
                if call not in ready:
                    post.check_pulse()
                elif not self._ticks:
                    self._take(post)
            except ActorLostError as error:
                self._replace(post, str(error))
        self._empty_polls = 0 if any(p.playing for p in self._posts) else self._empty_polls + 1
        if self._empty_polls == _POLLS_BEFORE_WARNING:
            warnings.warn(
                f"No actor has started yet. Each waits for {self._cpus:g} free CPUs on one node; "
                "`ray status` shows what the cluster has.",
                stacklevel=1,
            )

    def _take(self, post: Post) -> None:
        shipment = post.take()
        post.ask(self._steps, self._publish)
        self._posts.remove(post)
        self._posts.append(post)  # When the learner is the slower, the actors take turns.
        if shipment is None:
            self._note("actor started", post)
            return
        if shipment.opening:
            self._memory.abandon(post.workers, shipment.opening)
        self._sender: Post = post
        self._shipment: Shipment = shipment
        self._ticks.extend(unpack(shipment.packed_ticks))
        self._count(**shipment.seconds)
        self._sums["in"] += len(shipment.packed_ticks) + sum(map(len, shipment.replays.values()))

    def _replace(self, post: Post, why: str) -> None:
        post.dismiss()
        post.losses += 1
        self._note("actor lost", post, incident=why)
        what = f"The actor of workers {post.workers[0]} to {post.workers[-1]} was lost"
        if post.losses > self._config.max_failures:
            raise WorkerError(
                f"{what} {post.losses} times in a row. Every node needs retrorig, and any code "
                f"of yours that the run names. The last time: {why}"
            )
        warnings.warn(f"{what}. A new one starts once a node has room.", stacklevel=1)
        self._hire(post)

    def _note(self, event: str, post: Post, **details: str) -> None:
        row = {"step": self._steps, "event": event, "workers": list(post.workers)}
        self._run.append("events", row | details)

    def _publish(self) -> Any:
        """The weights go into Ray's store once, and from there to each node once."""
        stale = self._steps - self._released_step >= self._config.publish_every_steps
        if self._release is None or stale:
            weights = {n: t.cpu().numpy() for n, t in self._learner.network.state_dict().items()}
            merits = self._orders.state_dict()["merits"]
            self._release = ray.put(Release(self._learner.updates, weights, merits))
            self._released_step = self._steps
            self._sums["out"] += sum(array.nbytes for array in weights.values())
        return self._release

    def _keep_replay(self, state: str, result: dict[str, Any]) -> None:
        """Each actor numbers its own games, so the file is named again here."""
        number = self._orders.next(state).number
        self._orders.note(state, result)
        if path := result.get("replay"):
            target = self._run.replays / f"{state[:100]}-{number:06d}{Path(path).suffix}"
            result["replay"] = str(write_new(target, self._shipment.replays[path]))

    def _count(self, **amounts: float) -> None:
        for name, amount in amounts.items():
            self._sums[name] += amount

    def take_metrics(self) -> dict[str, float]:
        sums, self._sums = self._sums, defaultdict(float)
        before, self._cpu_seconds = self._cpu_seconds, time.process_time()
        spent = self._stopwatch.take() | {job: sums[job] for job in ("acting", "emulating")}
        return {f"seconds_{job}": seconds for job, seconds in spent.items()} | {
            "actors": sum(post.playing for post in self._posts),
            "policy_lag_updates": sums["lag"] / max(1, sums["ticks"]),
            "bytes_received": sums["in"],
            "bytes_published": sums["out"],
            "learning_cpu_seconds": sums["learning"],
            "learner_cpu_seconds": self._cpu_seconds - before,
        }

    def state_dict(self) -> dict[str, Any]:
        lanes = [{"state": s.state.name, "next_state": s.next_state.name} for s in self.lanes]
        return {"pool": {"lanes": lanes, "orders": self._orders.state_dict()}}

    def resume(self, tree: dict[str, Any], states: dict[str, State], remembers: bool) -> list[int]:
        seat_again(self, tree, states)
        self._orders.load_state_dict(tree["pool"]["orders"])
        self._seeder = np.random.default_rng([self._config.seed, 4, tree["steps"]])
        self.start()
        return []

    def close(self) -> None:
        if self._hired:
            if closing := [post.ask_to_close() for post in self._posts if post.playing]:
                ray.wait(closing, num_returns=len(closing), timeout=_CLOSE_SECONDS)
            for post in self._posts:
                post.dismiss()
