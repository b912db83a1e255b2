"""The league of a run in training: its frozen networks, and their files."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from retrorig.agents.networks import QNetwork
from retrorig.agents.policy import QPolicy
from retrorig.config.run import Config
from retrorig.envs.versus import is_versus
from retrorig.errors import InputError
from retrorig.matchmaking.opponents import Opponents
from retrorig.pool.master import WorkerPool
from retrorig.records import RANDOM
from retrorig.runs import Run, snapshot_name
from retrorig.training.checkpoint import load_network, save_network
from retrorig.training.feed import Infos
from retrorig.training.rivals import Rival, Rivals
from retrorig.training.roster import Roster


class League:
    def __init__(
        self,
        config: Config,
        run: Run,
        pool: WorkerPool,
        roster: Roster,
        network: QNetwork,
        guests: Sequence[Rival],
        rng: np.random.Generator,
    ) -> None:
        """Snapshots are taken of `network`. The pool has a view for them, and for the guests."""
        self._config, self._run, self._pool, self._roster = config, run, pool, roster
        self._network, self._steps = network, 0
        self._guests = {rival.name: rival for rival in (Rival(RANDOM), *guests)}
        self._snapshots: dict[str, Rival] = {}
        self._opponents = Opponents(config, [guest.name for guest in guests], rng)
        self.rivals = Rivals(pool, self._pick, config.eval_epsilon)

    @property
    def snapshots_in_use(self) -> list[str]:
        """One that has left the league still finishes its games."""
        return sorted({*self._opponents.snapshots, *self.rivals.playing} - set(self._guests))

    def start(self) -> None:
        if self._config.init_from and self._config.league.self_play:
            self.take_snapshot()

    def follow(self, steps: int, infos: Infos) -> bool:
        """Whether a snapshot is due."""
        self._steps = steps
        for result in (info.get("result", {}) for info in infos.values()):
            if "rival" in result and result["ending"] != "cut":
                self._opponents.report(result["rival"], result)
        return self._opponents.snapshot_due(steps)

    def take_snapshot(self) -> list[str]:
        """The league's members afterwards."""
        name = snapshot_name(self._steps)
        save_network(self._run.checkpoint_path(name), self._network, self._steps)
        self._load(name)
        self._opponents.admit(self._steps)
        self._snapshots = {n: self._snapshots[n] for n in self.snapshots_in_use}
        return self._opponents.names

    def _load(self, name: str) -> None:
        path = self._run.checkpoint_path(name)
        network, _ = load_network(path, self._config.learner, self._network.device)
        self._snapshots[name] = Rival(name, QPolicy(network), self._config.env)

    def _find(self, name: str) -> Rival:
        return self._snapshots.get(name) or self._guests.get(name) or self._guests[RANDOM]

    def _pick(self, worker: int) -> Rival | None:
        if not is_versus(self._pool.plan.rules, self._pool.lanes[worker].state):
            return None
        wished = self._roster.choose_rival(worker, self._steps, self._opponents.names)
        return self._find(wished or self._opponents.choose())

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self._steps,
            "snapshots": self.snapshots_in_use,
            "opponents": self._opponents.state_dict(),
            "rivals": self.rivals.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps = state["steps"]
        self._opponents.load_state_dict(state["opponents"])
        for name in state["snapshots"]:
            try:
                self._load(name)
            except InputError:
                warnings.warn(f"{name} is missing or damaged, and leaves the league.", stacklevel=1)
                self._opponents.dismiss(name)
        self.rivals.load_state_dict(state["rivals"], self._find)
