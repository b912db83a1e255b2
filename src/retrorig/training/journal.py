"""What a run writes down as it goes: episodes, metrics and TensorBoard."""

import statistics
import time
from collections import deque
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from retrorig.records import Step
from retrorig.runs import Run


class Journal:
    def __init__(self, run: Run, recent_games: int) -> None:
        self._run = run
        self._board = SummaryWriter(str(run.tensorboard))
        self._recent: deque[float] = deque(maxlen=recent_games)
        self._started = time.monotonic()
        self._last = (0, 0.0)
        self.games = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def mean_return(self) -> float | None:
        """Of the recent games."""
        return statistics.fmean(self._recent) if self._recent else None

    def note_games(self, steps: int, step: Step) -> None:
        for worker, info in enumerate(step.info):
            if result := info.get("result"):
                row = {"step": steps, "worker": worker, "state": info["state"], **result}
                self._run.append("episodes", row)
                if result["ending"] != "cut":
                    self._recent.append(result["return"])
                    self.games += 1

    def snapshot(self, steps: int) -> dict[str, Any]:
        """Where the run stands; the speed is since the last line of metrics."""
        seconds, (last_steps, last_seconds) = self.seconds, self._last
        return {
            "step": steps,
            "seconds": round(seconds, 2),
            "steps_per_second": round((steps - last_steps) / (seconds - last_seconds), 1),
            "games": self.games,
            "mean_return": self.mean_return,
        }

    def write_metrics(self, row: dict[str, Any]) -> None:
        self._last = (row["step"], self.seconds)
        self._run.append("metrics", row)
        for name, value in row.items():
            if name != "step" and isinstance(value, int | float):
                self._board.add_scalar(name, value, row["step"])

    def close(self) -> None:
        self._board.close()
