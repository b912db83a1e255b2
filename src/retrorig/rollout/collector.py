"""Where an agent's steps come from: the interface, and the pool on this machine."""

import warnings
from collections.abc import Mapping
from typing import Any, Protocol

from retrorig.agents.agent import Agent
from retrorig.interfaces import Workers
from retrorig.pool.master import WorkerPool
from retrorig.records import Experience, State
from retrorig.rollout.runner import Runner
from retrorig.rollout.stopwatch import Stopwatch


class Collector(Protocol):
    @property
    def workers(self) -> Workers: ...
    def start(self, agent: Agent) -> None: ...

    def send(self, agent: Agent) -> int:
        """Have the agent play a step on some workers. Returns how many, without waiting for it."""

    def receive(self) -> Experience: ...
    def take_metrics(self) -> dict[str, float]: ...
    def state_dict(self, agent: Agent) -> dict[str, Any]: ...

    def resume(
        self, agent: Agent, saved: dict[str, Any], states: Mapping[str, State], lost_buffer: bool
    ) -> None:
        """Go on from a checkpoint of either kind of collector, in place of `start`."""


class LocalCollector:
    def __init__(self, pool: WorkerPool, runner: Runner) -> None:
        self.workers = pool
        self._runner = runner
        self._stopwatch = Stopwatch()

    def start(self, agent: Agent) -> None:
        agent.begin(range(self.workers.workers), self._runner.inputs.obs)
        self.workers.take_cpu_seconds()  # Starting is not emulating.

    def send(self, agent: Agent) -> int:
        self._stopwatch.switch("acting")
        self._runner.send(agent.policy)
        self._stopwatch.switch("learning")
        return self.workers.workers

    def receive(self) -> Experience:
        self._stopwatch.switch("waiting")
        experience = self._runner.receive()
        self._stopwatch.switch()
        return experience

    def take_metrics(self) -> dict[str, float]:
        self._stopwatch.seconds["emulating"] = self.workers.take_cpu_seconds()
        return self._stopwatch.take()

    def state_dict(self, agent: Agent) -> dict[str, Any]:
        own = self._runner.state_dict() | {"policy": agent.policy.state_dict()}
        return {"pool": self.workers.state_dict(), "collector": own}

    def resume(
        self, agent: Agent, saved: dict[str, Any], states: Mapping[str, State], lost_buffer: bool
    ) -> None:
        pool, runner = self.workers, self._runner
        anew = list(range(pool.workers))
        if "collector" in saved:
            runner.load_state_dict(saved["collector"])
            agent.policy.load_state_dict(saved["collector"]["policy"])
            strayed = pool.load_state_dict(saved["pool"], states)
            anew = anew if lost_buffer else strayed
            if strayed and not lost_buffer:
                warnings.warn(
                    f"The episodes of workers {strayed} did not play the same way again, so they "
                    "start new ones. From here the run differs from one that was never stopped.",
                    stacklevel=1,
                )
        else:  # A cluster's checkpoint holds no episodes under way.
            assert pool.recording
            pool.remember([worker["memory"].tobytes() for worker in saved["pool"]["workers"]])
            pool.recording.load_state_dict(saved["pool"]["recording"])
        upcoming = [states[worker["next_state"]] for worker in saved["pool"]["workers"]]
        for worker in anew:
            runner.restart(worker, upcoming[worker])
        agent.begin(anew, runner.inputs[anew].obs)
        pool.take_cpu_seconds()
