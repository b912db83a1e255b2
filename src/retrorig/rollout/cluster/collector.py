"""The learner's side of a cluster: rollouts in, weights and states out."""

import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import ray

from retrorig.agents.agent import Agent, NetworkPolicy
from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.errors import WorkerError
from retrorig.files import write_new
from retrorig.games.bundle import Bundle
from retrorig.pool.recording import RecordingSchedule
from retrorig.records import Experience, State
from retrorig.rollout.cluster.connect import node_cpus, share_out
from retrorig.rollout.cluster.handle import ActorHandle, ActorLostError
from retrorig.rollout.cluster.messages import Job, Weights, unpack
from retrorig.rollout.collector import on_the_grid
from retrorig.rollout.opponents import Opponent
from retrorig.rollout.stopwatch import Stopwatch
from retrorig.store.run import Run
from retrorig.tasks.build_spec import BuildSpec

_POLL_SECONDS = 0.5
_POLLS_BEFORE_WARNING = 120
_CLOSE_SECONDS = 10
_PATIENCE_DEADLINES = 4  # An actor may first have to wait out a worker of its own, and replace it.


class RayCollector:
    """This collector takes steps from whichever actor is ready, so a slow one holds nobody up."""

    def __init__(
        self,
        config: Config,
        run: Run,
        build_spec: BuildSpec,
        first: Sequence[State],
        opponent_specs: Sequence[EnvSpec],
        pick: Callable[[int], Opponent] | None,
    ) -> None:
        """In a league, `pick` gives a worker's opponent. It is asked one episode ahead."""
        self._pick = pick
        self._dealt = dict[int, Opponent]()
        self._opponents: dict[str, Any] = {}
        self._config = config
        self._run = run
        self.workers = self
        self.playing = list(first)
        self.upcoming = list(first)
        self._memories = [b""] * config.workers
        self._states = {state.name: state for state in first}
        spans, self._cpus = share_out(config.workers, config.actors, node_cpus())
        patience_seconds = _PATIENCE_DEADLINES * config.deadline_seconds
        self._actors = [ActorHandle(span, self._cpus, patience_seconds) for span in spans]
        bundle = (
            Bundle.of(build_spec.game, build_spec.integration, config.env.fight.try_specials)
            if build_spec.game and build_spec.integration
            else None
        )
        self._job = ray.put(Job(version("retrorig"), config, bundle, opponent_specs))
        self._recording = RecordingSchedule(run.replays, config.record_every, config.record_best)
        self._unread: deque[tuple[Experience, dict[int, str]]] = deque()
        self._weights: Any = None
        self._published_step = self._empty_polls = 0
        self._stopwatch = Stopwatch()
        self._sums = defaultdict[str, float](float)
        self._cpu_seconds = time.process_time()

    def start(self, agent: Agent) -> None:
        self._seeder = np.random.default_rng([self._config.seed, 4, agent.steps])
        for actor in self._actors:
            self._launch(actor)

    def _launch(self, actor: ActorHandle) -> None:
        own = slice(actor.workers.start, actor.workers.stop)
        self.playing[own] = self.upcoming[own]
        actor.launch(
            self._job, self.playing[own], int(self._seeder.integers(2**31)), self._memories[own]
        )

    def set_state(self, worker: int, state: State, now: bool = False) -> None:
        self.upcoming[worker] = self._states[state.name] = state
        actor = next(actor for actor in self._actors if worker in actor.workers)
        own = worker - actor.workers.start
        now = now or any(cut for other, _, cut in actor.swaps if other == own)
        actor.swaps = [*(swap for swap in actor.swaps if swap[0] != own), (own, state, now)]

    @property
    def memories(self) -> list[bytes]:
        return self._memories

    def remember(self, memories: Sequence[bytes]) -> None:
        self._memories = list(memories)

    def hurry(self) -> None:
        """No wait here is long."""

    def screens(self, workers: list[int]) -> dict[int, Any]:
        """Return none, because screens stay on their nodes."""
        return {}

    def send(self, agent: Agent) -> int:
        """The actors play by themselves, so this waits briefly for a step that one has played."""
        if not self._unread:
            self._poll(agent)
        if not self._unread:
            return 0
        experience, playing = self._unread.popleft()
        parts = on_the_grid(experience, agent.steps, self._config.workers)
        self._unread.extendleft((part, playing) for part in reversed(parts))
        self._sums["steps"] += 1
        self._sums["lag"] += agent.updates - self._rollout.updates
        self._sums["learning"] -= time.process_time()
        self._stopwatch.switch("learning")
        return len(self._unread[0][0].workers)

    def receive(self) -> Experience:
        self._stopwatch.switch()
        self._sums["learning"] += time.process_time()
        experience, playing = self._unread.popleft()
        for worker, info in experience.infos.items():
            self.playing[worker] = self._states[playing[worker]]
            if "result" in info:
                self._keep_replay(info["state"], info["result"])
                if "rival" in info["result"]:
                    self._dealt.pop(worker, None)
        return experience

    def _poll(self, agent: Agent) -> None:
        calls = [actor.next_call for actor in self._actors]
        self._stopwatch.switch("waiting")
        ray.wait(calls, timeout=_POLL_SECONDS)
        self._stopwatch.switch()
        ready = ray.wait(calls, num_returns=len(calls), timeout=0)[0]
        for actor, call in zip(list(self._actors), calls, strict=True):
            try:
                if call not in ready:
                    actor.check_pulse()
                elif not self._unread:
                    self._take(actor, agent)
            except ActorLostError as error:
                self._replace(actor, agent.steps, str(error))
        self._empty_polls = 0 if any(a.playing for a in self._actors) else self._empty_polls + 1
        if self._empty_polls == _POLLS_BEFORE_WARNING:
            warnings.warn(
                f"No actor has started yet. Each waits for {self._cpus:g} free CPUs on one node; "
                "`ray status` shows what the cluster has.",
                stacklevel=1,
            )

    def _take(self, actor: ActorHandle, agent: Agent) -> None:
        rollout = actor.take()
        actor.ask(agent.policy.progress, self._publish(agent), self._deal(actor))
        self._actors.remove(actor)
        self._actors.append(actor)  # When the learner is the slower, the actors take turns.
        if rollout is None:
            self._run.log_event(agent.steps, "actor started", workers=list(actor.workers))
            return
        if rollout.opening:
            agent.begin(actor.workers, rollout.opening)
        self._rollout = rollout
        for worker, memory in rollout.memories.items():
            self._memories[worker] = memory
        self._unread.extend(zip(unpack(rollout.packed), rollout.playing, strict=True))
        for job, seconds in rollout.seconds.items():
            self._stopwatch.seconds[job] += seconds
        self._sums["in"] += len(rollout.packed) + sum(map(len, rollout.replays.values()))

    def _replace(self, actor: ActorHandle, steps: int, why: str) -> None:
        actor.kill()
        actor.losses += 1
        self._run.log_event(steps, "actor lost", workers=list(actor.workers), incident=why)
        what = f"The actor of workers {actor.workers[0]} to {actor.workers[-1]} was lost"
        if actor.losses > self._config.max_failures:
            raise WorkerError(
                f"{what} {actor.losses} times in a row. Every node needs retrorig, and any code "
                f"of yours that the run names. The last time: {why}"
            )
        warnings.warn(f"{what}. A new one starts once a node has room.", stacklevel=1)
        self._launch(actor)

    def _publish(self, agent: Agent) -> Any:
        """Return the weights, which go into Ray's store once, and from there to each node once."""
        stale = agent.steps - self._published_step >= self._config.publish_every_steps
        if self._weights is None or stale:
            arrays = {n: t.cpu().numpy() for n, t in agent.policy.network.state_dict().items()}
            self._weights = ray.put(Weights(agent.updates, arrays, self._recording.best_ranks))
            self._published_step = agent.steps
            self._sums["out"] += sum(array.nbytes for array in arrays.values())
        return self._weights

    def _deal(self, actor: ActorHandle) -> list[Any]:
        """Return an actor's next opponents. Each stays in Ray's store while it is anybody's."""
        if not self._pick:
            return []
        self._dealt |= {w: self._pick(w) for w in actor.workers if w not in self._dealt}
        self._opponents = {
            name: self._opponents.get(name) or ray.put(_on_cpu(opponent))
            for name, opponent in {one.name: one for one in self._dealt.values()}.items()
        }
        return [self._opponents[self._dealt[worker].name] for worker in actor.workers]

    def _keep_replay(self, state: str, result: dict[str, Any]) -> None:
        """Write a replay under a new name, since each actor numbers its own episodes."""
        number = self._recording.next(state).number
        self._recording.note(state, result)
        if path := result.get("replay"):
            target = self._run.replays / f"{state[:100]}-{number:06d}{Path(path).suffix}"
            result["replay"] = str(write_new(target, self._rollout.replays[path]))

    def take_metrics(self) -> dict[str, float]:
        sums, self._sums = self._sums, defaultdict(float)
        before, self._cpu_seconds = self._cpu_seconds, time.process_time()
        return self._stopwatch.take() | {
            "actors": sum(actor.playing for actor in self._actors),
            "policy_lag_updates": sums["lag"] / max(1, sums["steps"]),
            "bytes_received": sums["in"],
            "bytes_published": sums["out"],
            "learning_cpu_seconds": sums["learning"],
            "learner_cpu_seconds": self._cpu_seconds - before,
        }

    def state_dict(self, agent: Agent) -> dict[str, Any]:
        memories = (np.array(bytearray(memory), np.uint8) for memory in self._memories)
        workers = [
            {"state": now.name, "next_state": later.name, "memory": memory}
            for now, later, memory in zip(self.playing, self.upcoming, memories, strict=True)
        ]
        return {"pool": {"workers": workers, "recording": self._recording.state_dict()}}

    def resume(
        self, agent: Agent, saved: dict[str, Any], states: Mapping[str, State], lost_buffer: bool
    ) -> None:
        for worker, own in zip(range(self._config.workers), saved["pool"]["workers"], strict=True):
            self.set_state(worker, states[own["next_state"]])
            self._memories[worker] = own["memory"].tobytes()
        self._recording.load_state_dict(saved["pool"]["recording"])
        self.start(agent)

    def close(self) -> None:
        if closing := [actor.ask_to_close() for actor in self._actors if actor.playing]:
            ray.wait(closing, num_returns=len(closing), timeout=_CLOSE_SECONDS)
        for actor in self._actors:
            actor.kill()


def _on_cpu(opponent: Opponent) -> Opponent:
    if not isinstance(opponent.policy, NetworkPolicy):
        return opponent
    policy = deepcopy(opponent.policy)
    policy.network.cpu()
    return replace(opponent, policy=policy)
