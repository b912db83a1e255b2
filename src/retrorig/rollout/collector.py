"""Where an agent's steps come from: the interface, and the pool on this machine."""

import warnings
from collections.abc import Mapping
from typing import Any, Protocol

from retrorig.agents.agent import Agent
from retrorig.interfaces import Workers
from retrorig.pool.master import WorkerPool
from retrorig.records import Experience, PolicyState, State, Step
from retrorig.rollout.runner import Runner
from retrorig.rollout.stopwatch import Stopwatch

INFO_FOR_TRAINING = ("state", "result", "incident")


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


def on_the_grid(experience: Experience, steps: int, workers: int) -> list[Experience]:
    """Split a step that would carry the count past a multiple of the workers.

    So a run logs, saves and stops at the same round numbers, whichever workers sat out.
    """
    room = workers - steps % workers
    return (
        [experience] if len(experience.workers) <= room else [experience[:room], experience[room:]]
    )


class LocalCollector:
    """In lockstep, the agent learns while the step that it is about to observe is played.

    In groups, that step is already here, and it learns while all the workers play their next.
    """

    def __init__(self, pool: WorkerPool, runner: Runner) -> None:
        self.workers = pool
        self._runner = runner
        self._unread: list[Experience] = []
        self._stopwatch = Stopwatch()

    def start(self, agent: Agent) -> None:
        agent.begin(range(self.workers.workers), self._runner.inputs(self.workers.everyone).obs)
        self.workers.take_cpu_seconds()  # Starting is not emulating.

    def send(self, agent: Agent) -> int:
        if not self._unread:
            self._act(agent)  # In groups, workers wait here only at a start.
            if not self._runner.in_lockstep:
                self._unread = on_the_grid(self._await(), agent.steps, self.workers.workers)
                self._act(agent)
        self._stopwatch.switch("learning")
        return len(self._unread[0].workers) if self._unread else self.workers.workers

    def receive(self) -> Experience:
        experience = self._unread.pop(0) if self._unread else self._await()
        self._stopwatch.switch()
        return experience

    def _act(self, agent: Agent) -> None:
        self._stopwatch.switch("acting")
        self._runner.send(agent.policy)

    def _await(self) -> Experience:
        self._stopwatch.switch("waiting")
        return self._runner.receive()

    def take_metrics(self) -> dict[str, float]:
        self._stopwatch.seconds["emulating"] = self.workers.take_cpu_seconds()
        return self._stopwatch.take()

    def state_dict(self, agent: Agent) -> dict[str, Any]:
        own = self._runner.state_dict() | {"policy": agent.policy.state_dict()}
        own["unread"] = [_as_tree(experience) for experience in self._unread]
        return {"pool": self.workers.state_dict(), "collector": own}

    def resume(
        self, agent: Agent, saved: dict[str, Any], states: Mapping[str, State], lost_buffer: bool
    ) -> None:
        pool, runner = self.workers, self._runner
        anew = list(range(pool.workers))
        if "collector" in saved:
            runner.load_state_dict(saved["collector"])
            agent.policy.load_state_dict(saved["collector"]["policy"])
            strayed = pool.load_state_dict(saved["pool"], states, go_on=not lost_buffer)
            anew = anew if lost_buffer else strayed
            self._unread = [
                part
                for tree in saved["collector"]["unread"]
                for part in _without(_from_tree(tree), anew)
            ]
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
        agent.begin(anew, runner.inputs(pool.everyone[anew]).obs)
        pool.take_cpu_seconds()


def _without(experience: Experience, workers: list[int]) -> list[Experience]:
    """Return the parts of a step that are left once these workers' entries are taken out."""
    rows = [at for at, worker in enumerate(experience.workers) if worker not in workers]
    whole = len(rows) == len(experience.workers)
    return [experience] if whole else [experience[at : at + 1] for at in rows]


def _as_tree(experience: Experience) -> dict[str, Any]:
    step, kept = experience.step, experience.policy_state
    infos = [{key: info[key] for key in INFO_FOR_TRAINING if key in info} for info in step.info]
    return {
        "workers": experience.workers,
        "actions": experience.actions,
        "step": vars(step) | {"info": infos},
        "kept": [kept.hidden, kept.heads],
    }


def _from_tree(tree: dict[str, Any]) -> Experience:
    step = Step(**tree["step"])
    return Experience(tree["workers"], tree["actions"], step, PolicyState(*tree["kept"]))
