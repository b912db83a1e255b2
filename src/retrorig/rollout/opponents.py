"""Frozen policies on the other side of a pool's two-player episodes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from retrorig.agents.exploration import epsilon_greedy
from retrorig.config.env import EnvSpec
from retrorig.envs.stack import FrameStack
from retrorig.interfaces import Policy
from retrorig.observations import REWARD, as_parts
from retrorig.pool.master import WorkerPool
from retrorig.records import Infos, PolicyInput, PolicyState
from retrorig.tasks.versus import is_versus


@dataclass(frozen=True)
class Opponent:
    """An opponent has a policy and the spec that it was trained on, or else plays at random."""

    name: str
    policy: Policy | None = None
    spec: EnvSpec | None = None
    hold_steps: int = 1
    """Without a policy, it keeps each random action for so many steps on average."""


DUMMY = Opponent("training dummy", hold_steps=200)
"""Snapshots all come to fight. Without this, an agent never learns to go after one who does not."""


def specs_of(opponents: Iterable[Opponent]) -> list[EnvSpec]:
    """Return the specs by which a pool has to show the game to these opponents."""
    return [opponent.spec for opponent in opponents if opponent.spec]


class _Side:
    """A side is one opponent in one episode."""

    def __init__(self, opponent: Opponent, pool: WorkerPool, worker: int) -> None:
        self.opponent = opponent
        self.action = 0
        spec = opponent.spec
        self.numbers = pool.opponent_actions(spec)
        self.hidden: np.ndarray | None = None
        self._frame = lambda: pool.opponent_frame(worker, spec) if spec else {}
        shapes = {name: part.shape for name, part in self._frame().items() if name != REWARD}
        depth, padding = (spec.frame_stack, spec.stack_padding) if spec else (0, "repeat")
        self.stack = FrameStack(shapes, depth, 1, padding)

    def inputs(self, first: bool) -> PolicyInput:
        seen = self._frame()
        (self.stack.start if first else self.stack.push)(0, seen)
        before = np.array([self.action]), seen[REWARD].astype(np.float32)
        return PolicyInput(as_parts(self.stack.all()), np.array([first]), *before)

    def choose(
        self, best: int | None, first: bool, epsilon: float, rng: np.random.Generator
    ) -> int:
        """Take the policy's `best` action or a random one, and return the pool's number for it."""
        if self.opponent.hold_steps > 1 and not first:
            best = self.action
            epsilon = 1 / self.opponent.hold_steps
        self.action = epsilon_greedy(best, epsilon, len(self.numbers), rng)
        return self.numbers[self.action]


class Opponents:
    """These play the other side. `pick` is asked as each two-player episode begins."""

    def __init__(
        self, pool: WorkerPool, pick: Callable[[int], Opponent | None], epsilon: float
    ) -> None:
        self._pool = pool
        self._pick = pick
        self._epsilon = epsilon
        self._sides: dict[int, _Side] = {}

    @property
    def playing(self) -> set[str]:
        return {side.opponent.name for side in self._sides.values()}

    def act(
        self, acting: np.ndarray, first: np.ndarray, rngs: Sequence[np.random.Generator]
    ) -> dict[int, int]:
        """Return the other side's action, for each worker that has one."""
        by_name = defaultdict[str, list[int]](list)
        for worker in acting.tolist():
            if first[worker]:
                self._sides.pop(worker, None)
                versus = is_versus(self._pool.game.build_spec.rules, self._pool.playing[worker])
                if versus and (opponent := self._pick(worker)):
                    self._sides[worker] = _Side(opponent, self._pool, worker)
            if worker in self._sides:
                by_name[self._sides[worker].opponent.name].append(worker)
        actions = {}
        for workers in by_name.values():
            sides = [self._sides[worker] for worker in workers]
            chosen = _best(sides, first[workers], [rngs[worker] for worker in workers])
            for worker, side, best in zip(workers, sides, chosen, strict=True):
                actions[worker] = side.choose(best, first[worker], self._epsilon, rngs[worker])
        return actions

    def sign_results(self, infos: Infos) -> None:
        for worker, info in infos.items():
            if "result" in info and worker in self._sides:
                info["result"]["rival"] = self._sides.pop(worker).opponent.name

    def state_dict(self) -> dict[str, Any]:
        return {
            str(worker): {"rival": side.opponent.name, "action": side.action}
            | {"state": side.hidden, "frames": side.stack.frames}
            for worker, side in self._sides.items()
        }

    def load_state_dict(self, state: dict[str, Any], find: Callable[[str], Opponent]) -> None:
        for worker, saved in state.items():
            side = self._sides[int(worker)] = _Side(find(saved["rival"]), self._pool, int(worker))
            side.action = saved["action"]
            side.hidden = saved["state"]
            side.stack.frames = saved["frames"]


def _best(
    sides: Sequence[_Side], first: np.ndarray, rngs: Sequence[np.random.Generator]
) -> list[Any]:
    """Return the actions of one opponent's policy on all its sides, which it plays in one batch."""
    if not (policy := sides[0].opponent.policy):
        return [None] * len(sides)
    inputs = PolicyInput.joined([side.inputs(new) for side, new in zip(sides, first, strict=True)])
    hidden = None
    if known := [side.hidden for side in sides if side.hidden is not None]:
        hidden = np.stack([0 * known[0] if s.hidden is None else s.hidden for s in sides])
    output = policy.act(inputs, PolicyState(hidden, rngs=rngs))
    if (hidden := output.policy_state.hidden) is not None:
        for side, own in zip(sides, hidden, strict=True):
            side.hidden = own
    return output.actions.tolist()
