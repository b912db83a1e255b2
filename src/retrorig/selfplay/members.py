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
from retrorig.rollout.opponents import DUMMY
from retrorig.store.run import exploiter_name, snapshot_name

_MOST_EXPLOITERS = 4
_FOUND_A_WEAKNESS = 0.7  # The win rate at which AlphaStar's exploiters start afresh, too.


class Members:
    """Fixed opponents stay for good. Random play stands in until anybody has joined."""

    def __init__(self, config: Config, fixed: Sequence[str], rng: np.random.Generator) -> None:
        self._settings = config.league
        self._floor_share = config.matchmaking.floor_share
        self._fixed = list(fixed)
        self._rng = rng
        self._tally = Tally(config.recent_episodes, None)
        self._wins: deque[bool] = deque(maxlen=config.recent_episodes)
        self._snapshot_steps: list[int] = []
        self._exploiters: list[tuple[int, float]] = []
        """Each has the step at which it joined, and its win rate then."""

    @property
    def snapshots(self) -> list[str]:
        return [snapshot_name(step) for step in self._snapshot_steps]

    @property
    def exploiters(self) -> list[str]:
        return [exploiter_name(step) for step, _ in self._exploiters]

    @property
    def names(self) -> list[str]:
        return [*self._fixed, *self.snapshots, *self.exploiters] or [RANDOM]

    def choose(self) -> str:
        if (share := self._settings.dummy_share) and self._rng.random() < share:
            return DUMMY.name
        names = self.names
        chances = None
        if self._settings.opponents == "latest" and self.snapshots:
            names = [*self._fixed, self.snapshots[-1], *self.exploiters[-1:]]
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

    def exploiter_due(self, step: int) -> bool:
        every = self._settings.exploiter_every_steps
        last = self._exploiters[-1][0] if self._exploiters else 0
        return bool(every) and step // every > last // every

    @property
    def exploiter_to_go_on(self) -> str | None:
        """Return the newest exploiter, unless it has done its work and the next starts afresh."""
        is_searching = self._exploiters and self._exploiters[-1][1] < _FOUND_A_WEAKNESS
        return self.exploiters[-1] if is_searching else None

    def admit_exploiter(self, step: int, win_rate: float) -> None:
        """An exploiter replaces the one that it went on from, or else the oldest of too many."""
        if earlier := self.exploiter_to_go_on:
            self.dismiss(earlier)
        self._exploiters.append((step, win_rate))
        if len(self._exploiters) > _MOST_EXPLOITERS:
            self.dismiss(self.exploiters[0])

    def dismiss(self, name: str) -> None:
        self._exploiters = [one for one in self._exploiters if exploiter_name(one[0]) != name]
        self._snapshot_steps = [s for s in self._snapshot_steps if snapshot_name(s) != name]
        self._tally.forget(name)

    def state_dict(self) -> dict[str, Any]:
        return {
            "snapshot_steps": list(self._snapshot_steps),
            "exploiters": [list(one) for one in self._exploiters],
            "wins": list(self._wins),
            "tally": self._tally.state_dict(),
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._snapshot_steps = list(state["snapshot_steps"])
        self._exploiters = [(step, win_rate) for step, win_rate in state["exploiters"]]
        self._wins = deque(state["wins"], self._wins.maxlen)
        self._tally.load_state_dict(state["tally"])
        self._rng.bit_generator.state = state["rng"]
