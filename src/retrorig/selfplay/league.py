"""The league of a run in training: its frozen policies, and their files."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from retrorig.agents.agent import Agent
from retrorig.agents.stored import policy_tree, read_policy
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.matchmaking.assigner import StateAssigner
from retrorig.pool.master import WorkerPool
from retrorig.records import RANDOM, Infos
from retrorig.rollout.opponents import Opponent, Opponents
from retrorig.selfplay.members import Members
from retrorig.store.rotation import Checkpoints
from retrorig.store.run import Run, snapshot_name


class League:
    def __init__(
        self,
        config: Config,
        run: Run,
        pool: WorkerPool | None,
        assigner: StateAssigner,
        agent: Agent,
        checkpoints: Checkpoints,
        fixed: Sequence[Opponent],
        rng: np.random.Generator,
    ) -> None:
        """Make a league. On a cluster, there is no `pool` here."""
        self._config = config
        self._run = run
        self._assigner = assigner
        self._agent = agent
        self._checkpoints = checkpoints
        self._fixed = {opponent.name: opponent for opponent in (Opponent(RANDOM), *fixed)}
        self._snapshots: dict[str, Opponent] = {}
        self._members = Members(config, [opponent.name for opponent in fixed], rng)
        self.opponents = Opponents(pool, self.pick, config.eval_epsilon) if pool else None

    @property
    def snapshots_in_use(self) -> list[str]:
        """Return the league's snapshots, and any that has left it and is still playing."""
        playing = self.opponents.playing if self.opponents else ()
        return sorted({*self._members.snapshots, *playing} - set(self._fixed))

    def start(self) -> None:
        if self._config.init_from and self._config.league.self_play:
            self._take_snapshot()

    def follow(self, infos: Infos) -> None:
        for result in (info.get("result", {}) for info in infos.values()):
            if "rival" in result and result["ending"] != "cut":
                self._members.report(result["rival"], result)
        if self._members.snapshot_due(self._agent.steps):
            self._take_snapshot()
            self._run.log_event(self._agent.steps, "snapshot", league=self._members.names)

    def _take_snapshot(self) -> None:
        agent = self._agent
        name = snapshot_name(self._agent.steps)
        self._checkpoints.save_snapshot(policy_tree(agent.eval_policy, agent.steps), agent.steps)
        self._load(name)
        self._members.admit(agent.steps)
        self._snapshots = {n: self._snapshots[n] for n in self.snapshots_in_use}

    def _load(self, name: str) -> None:
        policy, _ = read_policy(self._run.checkpoint_path(name), self._config)
        self._snapshots[name] = Opponent(name, policy, self._config.env)

    def _find(self, name: str) -> Opponent:
        return self._snapshots.get(name) or self._fixed.get(name) or self._fixed[RANDOM]

    def pick(self, worker: int) -> Opponent:
        chosen = self._assigner.choose_opponent(worker, self._agent.steps, self._members.names)
        return self._find(chosen or self._members.choose())

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self._agent.steps,
            "snapshots": self.snapshots_in_use,
            "opponents": self._members.state_dict(),
            "rivals": self.opponents.state_dict() if self.opponents else {},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._members.load_state_dict(state["opponents"])
        for name in state["snapshots"]:
            try:
                self._load(name)
            except InputError:
                warnings.warn(f"{name} is missing or damaged, and leaves the league.", stacklevel=1)
                self._members.dismiss(name)
        if self.opponents:
            self.opponents.load_state_dict(state["rivals"], self._find)
