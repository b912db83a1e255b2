"""The league of a run in training: its frozen policies, and their files."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from retrorig.agents.agent import Agent, NetworkPolicy
from retrorig.agents.stored import policy_tree, read_policy
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.matchmaking.assigner import StateAssigner
from retrorig.pool.master import WorkerPool
from retrorig.records import RANDOM, Infos
from retrorig.rollout.opponents import DUMMY, Opponent, Opponents
from retrorig.selfplay.members import Members
from retrorig.store.rotation import Checkpoints
from retrorig.store.run import Run, exploiter_name, snapshot_name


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
        self._fixed = {opponent.name: opponent for opponent in (Opponent(RANDOM), DUMMY, *fixed)}
        self._snapshots: dict[str, Opponent] = {}
        self._members = Members(config, [opponent.name for opponent in fixed], rng)
        self.opponents = Opponents(pool, self.pick, config.eval_epsilon) if pool else None

    @property
    def snapshots_in_use(self) -> list[str]:
        """Return the snapshots and exploiters, and any that has left and is still playing."""
        playing = self.opponents.playing if self.opponents else ()
        return sorted({*self._members.names, *playing} - set(self._fixed))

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
        self._members.admit(steps := self._agent.steps)
        self._freeze(self._agent.eval_policy, snapshot_name(steps))

    @property
    def exploiter_due(self) -> bool:
        return self._members.exploiter_due(self._agent.steps)

    @property
    def exploiter_to_go_on(self) -> str | None:
        return self._members.exploiter_to_go_on

    def admit_exploiter(self, policy: NetworkPolicy, win_rate: float) -> None:
        self._members.admit_exploiter(steps := self._agent.steps, win_rate)
        self._freeze(policy, exploiter_name(steps))
        self._run.log_event(steps, "exploiter", win_rate=win_rate, league=self._members.names)

    def _freeze(self, policy: NetworkPolicy, name: str) -> None:
        self._checkpoints.save_snapshot(policy_tree(policy, self._agent.steps), name)
        self._load(name)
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
