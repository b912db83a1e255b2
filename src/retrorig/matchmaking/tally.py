"""Recent results, by state."""

import statistics
from collections import deque
from typing import Any

Z_95 = statistics.NormalDist().inv_cdf(0.975)


def is_win(result: dict[str, Any], win_return: float | None) -> bool | None:
    """None in a game without winners, unless a return has been set to count as one."""
    if "won" in result:
        return bool(result["won"])
    return None if win_return is None else result["return"] >= win_return


class Tally:
    def __init__(self, recent_episodes: int, win_return: float | None) -> None:
        self._length = recent_episodes
        self._win_return = win_return
        self._recent: dict[str, deque] = {}
        self.figures: dict[str, dict[str, Any]] = {}
        """For each state played: `games` in all, and the recent `win_rate` and `mean_return`.

        The state that was played last comes last.
        """

    def note(self, state: str, result: dict[str, Any]) -> None:
        recent = self._recent.setdefault(state, deque(maxlen=self._length))
        recent.append((is_win(result, self._win_return), result["return"]))
        wins, returns = zip(*recent, strict=True)
        self.figures[state] = {
            "games": self.figures.pop(state, {}).get("games", 0) + 1,
            "win_rate": None if None in wins else statistics.fmean(wins),
            "mean_return": statistics.fmean(returns),
        }

    def forget(self, state: str) -> None:
        self._recent.pop(state, None)
        self.figures.pop(state, None)

    def state_dict(self) -> dict[str, Any]:
        return {"recent": [[s, list(self._recent[s]), f] for s, f in self.figures.items()]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._recent = {s: deque(map(tuple, r), self._length) for s, r, _ in state["recent"]}
        self.figures = {s: figures for s, _, figures in state["recent"]}
