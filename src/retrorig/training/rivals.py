"""Frozen policies on the other side of a pool's two-player games."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from retrorig.config.env import EnvSpec
from retrorig.envs.stack import FrameStack
from retrorig.envs.versus import view_key
from retrorig.pool.master import WorkerPool
from retrorig.records import REWARD, Carry, Percept, Policy, Step, as_parts


@dataclass(frozen=True)
class Rival:
    """Without a policy and the settings that it was trained with, it plays at random."""

    name: str
    policy: Policy | None = None
    spec: EnvSpec | None = None


def views_of(rivals: Iterable[Rival]) -> list[EnvSpec]:
    """What a pool has to show to these."""
    return [rival.spec for rival in rivals if rival.spec]


class _Corner:
    """One rival in one game."""

    def __init__(self, rival: Rival, pool: WorkerPool, worker: int) -> None:
        self.rival, self.action, self._lane = rival, 0, pool.lanes[worker]
        self.state: np.ndarray | None = None
        keys = [view_key(view) for view in pool.plan.views]
        self._view = keys.index(view_key(rival.spec)) if rival.spec else 0
        seen = self._lane.process.views[self._view] if rival.spec else {}
        shapes = {name: part.shape for name, part in seen.items() if name != REWARD}
        self.stack = FrameStack(shapes, rival.spec.stack_frames if rival.spec else 0, 1)

    def perceive(self, first: bool) -> Percept:
        seen = self._lane.process.views[self._view]
        (self.stack.start if first else self.stack.push)(0, seen)
        before = np.array([self.action]), seen[REWARD].astype(np.float32)
        return Percept(as_parts(self.stack.all()), np.array([first]), *before)


class Rivals:
    """`pick` is asked as each of a worker's games begins. Each policy is run once for them all."""

    def __init__(
        self, pool: WorkerPool, pick: Callable[[int], Rival | None], epsilon: float
    ) -> None:
        self._pool, self._pick, self._epsilon = pool, pick, epsilon
        self._corners: dict[int, _Corner] = {}

    @property
    def playing(self) -> set[str]:
        return {corner.rival.name for corner in self._corners.values()}

    def choose(
        self, first: np.ndarray, idle: Collection[int], rngs: Sequence[np.random.Generator]
    ) -> dict[int, int]:
        """The other side's action, for each worker that has one."""
        by_rival = defaultdict[str, list[int]](list)
        for worker in (w for w in range(self._pool.workers) if w not in idle):
            if first[worker]:
                self._corners.pop(worker, None)
                if rival := self._pick(worker):
                    self._corners[worker] = _Corner(rival, self._pool, worker)
            if worker in self._corners:
                by_rival[self._corners[worker].rival.name].append(worker)
        actions = {}
        for workers in by_rival.values():
            corners = [self._corners[worker] for worker in workers]
            if policy := corners[0].rival.policy:
                _decide(policy, corners, first[workers])
            for worker, corner in zip(workers, corners, strict=True):
                if not policy or rngs[worker].random() < self._epsilon:
                    corner.action = int(rngs[worker].integers(self._pool.action_space.n))
                actions[worker] = corner.action
        return actions

    def sign_results(self, step: Step) -> None:
        for worker, corner in list(self._corners.items()):
            if result := step.info[worker].get("result"):
                result["rival"] = corner.rival.name
                del self._corners[worker]

    def state_dict(self) -> dict[str, Any]:
        return {
            str(worker): {"rival": c.rival.name, "action": c.action}
            | {"state": c.state, "frames": c.stack.frames}
            for worker, c in self._corners.items()
        }

    def load_state_dict(self, state: dict[str, Any], find: Callable[[str], Rival]) -> None:
        for worker, saved in state.items():
            corner = _Corner(find(saved["rival"]), self._pool, int(worker))
            corner.action, corner.state = saved["action"], saved["state"]
            for name, frames in corner.stack.frames.items():
                frames[...] = saved["frames"][name]
            self._corners[int(worker)] = corner


def _decide(policy: Policy, corners: Sequence[_Corner], first: np.ndarray) -> None:
    percept = Percept.joined([c.perceive(new) for c, new in zip(corners, first, strict=True)])
    states = None
    if known := [corner.state for corner in corners if corner.state is not None]:
        states = np.stack([0 * known[0] if c.state is None else c.state for c in corners])
    choice = policy.choose(percept, Carry(states))
    for index, corner in enumerate(corners):
        corner.action = int(choice.actions[index])
        corner.state = None if choice.carry.state is None else choice.carry.state[index]
