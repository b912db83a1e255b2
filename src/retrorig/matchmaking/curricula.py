"""Matchmakers that follow how the agent does."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from retrorig.config.matchmaking import MatchmakingConfig
from retrorig.interfaces import Matchmaker
from retrorig.matchmaking.tally import Tally, is_win
from retrorig.records import Start

_SUCCESSES, _JUDGED_EPISODES = 2, 10


class Ladder(Matchmaker):
    """Each worker climbs the states, easiest first, by its own recent results."""

    def __init__(self, states: Sequence[str], workers: int, config: MatchmakingConfig) -> None:
        self._states = list(dict.fromkeys(states))
        self._config = config
        self._rungs = [0] * workers
        self._wins: list[list[bool]] = [[] for _ in range(workers)]

    def choose(self, worker: int, step: int) -> str:
        return self._states[self._rungs[worker]]

    def report(self, worker: int, state: str, result: dict[str, Any]) -> None:
        config = self._config
        rung = self._rungs[worker]
        wins = self._wins[worker]
        if state != self._states[rung]:  # It had begun before the worker moved.
            return
        wins.append(bool(is_win(result, config.win_return)))
        del wins[: -config.ladder_episodes]
        if len(wins) == config.ladder_episodes:
            rate = statistics.fmean(wins)
            moved = rung + (rate >= config.promote_at) - (rate <= config.demote_at)
            if moved != rung and 0 <= moved < len(self._states):
                self._rungs[worker] = moved
                wins.clear()

    def state_dict(self) -> dict[str, Any]:
        return {"rungs": list(self._rungs), "wins": [list(wins) for wins in self._wins]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rungs = list(state["rungs"])
        self._wins = [list(wins) for wins in state["wins"]]


def chances_by_loss(names: Sequence[str], tally: Tally, floor_share: float) -> np.ndarray:
    """What is not yet played counts as lost. Without winners, low returns count as losses."""
    figures = [tally.figures.get(name) for name in names]
    played = [row for row in figures if row]
    key, worst, best = "win_rate", 0.0, 1.0
    if played and played[0][key] is None:
        key = "mean_return"
        worst, best = min(row[key] for row in played), max(row[key] for row in played)
    losses = np.array([(best - row[key]) / (best - worst or 1) if row else 1 for row in figures])
    even = np.full(len(losses), 1 / len(losses))
    by_loss = losses / losses.sum() if losses.any() else even
    return floor_share * even + (1 - floor_share) * by_loss


class Adaptive(Matchmaker):
    """Draws states by how often the agent loses on them, above an even floor."""

    def __init__(
        self, states: Sequence[str], tally: Tally, floor_share: float, rng: np.random.Generator
    ) -> None:
        self._states = list(dict.fromkeys(states))
        self._tally = tally
        self._floor_share = floor_share
        self._rng = rng

    def chances(self) -> np.ndarray:
        return chances_by_loss(self._states, self._tally, self._floor_share)

    def choose(self, worker: int, step: int) -> str:
        return self._states[self._rng.choice(len(self._states), p=self.chances())]

    def report(self, worker: int, state: str, result: dict[str, Any]) -> None:
        self._tally.note(state, result)

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng.bit_generator.state, "tally": self._tally.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._tally.load_state_dict(state["tally"])


class Curriculum(Matchmaker):
    """Draws match-ups by how often their hardest level is not won, each at a level of its own.

    A win takes a match-up one level up, and a loss one down.
    """

    def __init__(
        self,
        ladders: Sequence[Sequence[str]],
        tally: Tally,
        config: MatchmakingConfig,
        rng: np.random.Generator,
    ) -> None:
        """Each of `ladders` holds one match-up's states, the easiest first."""
        self._ladders = {ladder[-1]: ladder for ladder in ladders}
        self._tops = {state: ladder[-1] for ladder in ladders for state in ladder}
        self._rungs = dict.fromkeys(self._ladders, 0)
        self._matchups = Adaptive(list(self._ladders), tally, config.floor_share, rng)
        self._win_return = config.win_return

    def choose(self, worker: int, step: int) -> str:
        top = self._matchups.choose(worker, step)
        return self._ladders[top][self._rungs[top]]

    def report(self, worker: int, state: str, result: dict[str, Any]) -> None:
        if not (top := self._tops.get(state)):
            return
        ladder = self._ladders[top]
        played = ladder.index(state)
        won = is_win(result, self._win_return)
        # Other workers may have moved the match-up since this episode began.
        if won:
            self._rungs[top] = max(self._rungs[top], min(played + 1, len(ladder) - 1))
        else:
            self._rungs[top] = min(self._rungs[top], max(played - 1, 0))
        self._matchups.report(worker, top, result if state == top else result | {"won": False})

    def state_dict(self) -> dict[str, Any]:
        return {"rungs": list(self._rungs.items()), "matchups": self._matchups.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rungs = {top: dict(state["rungs"])[top] for top in self._ladders}
        self._matchups.load_state_dict(state["matchups"])


class Backward(Matchmaker):
    """Episodes start near the end of a recording, and earlier as they do as well as it did."""

    def __init__(
        self, recordings: Sequence[Sequence[Start]], then: Matchmaker, rng: np.random.Generator
    ) -> None:
        self._recordings = recordings
        self._then = then
        self._rng = rng
        self._places = [len(starts) - 1 for starts in recordings]
        self._outcomes: list[list[bool]] = [[] for _ in recordings]

    def choose(self, worker: int, step: int) -> str:
        """Later starts give more success to learn from. Earlier ones lead past any hopeless one."""
        number = worker % len(self._recordings)
        starts, place = self._recordings[number], self._places[number]
        if place < 0:
            return self._then.choose(worker, step)
        drawn = place + self._rng.choice((-self._rng.geometric(0.5), 0, 0, 1, 2))
        return starts[np.clip(drawn, 0, len(starts) - 1)].state.name

    def report(self, worker: int, state: str, result: dict[str, Any]) -> None:
        number = worker % len(self._recordings)
        judged, outcomes = (
            self._recordings[number][: self._places[number] + 1],
            self._outcomes[number],
        )
        if start := next((one for one in judged if one.state.name == state), None):
            matched = result["return"] >= start.return_left - 1e-6
            outcomes.append(bool(result["won"]) if start.won else matched)
            del outcomes[:-_JUDGED_EPISODES]
            if sum(outcomes) >= _SUCCESSES:
                self._places[number] -= 1
                outcomes.clear()

    def state_dict(self) -> dict[str, Any]:
        own = {"places": list(self._places), "outcomes": [list(one) for one in self._outcomes]}
        return own | {"rng": self._rng.bit_generator.state, "then": self._then.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._places = list(state["places"])
        self._outcomes = [list(o) for o in state["outcomes"]]
        self._rng.bit_generator.state = state["rng"]
        self._then.load_state_dict(state["then"])
