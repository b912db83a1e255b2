"""Who is in a league, and which of them the learner meets next."""

import statistics
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from retrorig.config.run import Config
from retrorig.matchmaking.curricula import chances_by_loss
from retrorig.matchmaking.tally import Tally
from retrorig.records import RANDOM
from retrorig.store.run import snapshot_name


class Members:
    """Fixed opponents stay for good. Random play stands in until anybody has joined."""

    def __init__(self, config: Config, fixed: Sequence[str], rng: np.random.Generator) -> None:
        self._settings, self._floor_share = config.league, config.matchmaking.floor_share
        self._fixed, self._rng = list(fixed), rng
        self._tally = Tally(config.recent_episodes, None)
        self._wins: deque[bool] = deque(maxlen=config.recent_episodes)
        self._snapshot_steps: list[int] = []

    @property
    def snapshots(self) -> list[str]:
        return [snapshot_name(step) for step in self._snapshot_steps]

    @property
    def names(self) -> list[str]:
        return [*self._fixed, *self.snapshots] or [RANDOM]

    def choose(self) -> str:
        names, chances = self.names, None
        if self._settings.opponents == "latest" and self.snapshots:
            names = [*self._fixed, self.snapshots[-1]]
        elif self._settings.opponents == "adaptive":
            chances = chances_by_loss(names, self._tally, self._floor_share)
        return names[self._rng.choice(len(names), p=chances)]

    def report(self, name: str, result: dict[str, Any]) -> None:
        if name in self.names:  # It may have left during the episode.
            self._tally.note(name, result)
            self._wins.append(bool(result["won"]))

    def snapshot_due(self, step: int) -> bool:
        settings, wins = self._settings, self._wins
        every, rate = settings.snapshot_every_steps, settings.snapshot_win_rate
        by_steps = every and step // every > max(self._snapshot_steps, default=0) // every
        by_wins = rate is not None and len(wins) == wins.maxlen and statistics.fmean(wins) >= rate
        return settings.self_play and bool(by_steps or by_wins)

    def admit(self, step: int) -> None:
        """If there are too many, the one goes whose going leaves the smallest gap."""
        self._snapshot_steps.append(step)
        self._wins.clear()
        while len(steps := self._snapshot_steps) > self._settings.max_snapshots:
            gaps = np.subtract(steps[1:], [0, *steps[:-2]])
            self.dismiss(self.snapshots[gaps.argmin()])

    def dismiss(self, name: str) -> None:
        self._snapshot_steps = [s for s in self._snapshot_steps if snapshot_name(s) != name]
        self._tally.forget(name)

    def state_dict(self) -> dict[str, Any]:
        return {
            "snapshot_steps": list(self._snapshot_steps),
            "wins": list(self._wins),
            "tally": self._tally.state_dict(),
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._snapshot_steps = list(state["snapshot_steps"])
        self._wins = deque(state["wins"], self._wins.maxlen)
        self._tally.load_state_dict(state["tally"])
        self._rng.bit_generator.state = state["rng"]
