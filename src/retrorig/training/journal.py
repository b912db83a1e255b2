"""What a run writes down as it goes: states, episodes, metrics, evaluations and TensorBoard."""

import statistics
import time
from collections import deque
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from retrorig.config.run import Config
from retrorig.games.catalog import Game
from retrorig.games.states import State, write_state
from retrorig.matchmaking.tally import Tally
from retrorig.runs import Run
from retrorig.training.feed import Infos


class Journal:
    def __init__(self, run: Run, config: Config, game: Game | None, steps: int) -> None:
        self._run, self._game = run, game
        self._board = SummaryWriter(str(run.tensorboard), purge_step=steps + 1)
        self._recent: deque[float] = deque(maxlen=config.recent_games)
        self._started = time.monotonic()
        self._last = (0, 0.0)
        self._played_lately: set[str] = set()
        self.tally = Tally(config.recent_games, config.matchmaking.win_return)
        self.games = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def mean_return(self) -> float | None:
        """Of the recent games."""
        return statistics.fmean(self._recent) if self._recent else None

    def keep_state(self, state: State) -> None:
        if self._game and state.packed:
            write_state(self._run.states / f"{state.name}.state", state.payload, self._game)

    def note_games(self, steps: int, infos: Infos) -> list[dict[str, Any]]:
        """The lines that were added to the log of episodes."""
        rows = []
        for worker, info in infos.items():
            if "incident" in info:
                self.note_event(steps, "worker replaced", {"worker": worker, **info})
            elif result := info.get("result"):
                row = {"step": steps, "worker": worker, "state": info["state"], **result}
                if "replay" in row:  # Relative, so that the run can be moved.
                    row["replay"] = f"{self._run.replays.name}/{Path(row['replay']).name}"
                self._run.append("episodes", row)
                rows.append(row)
                if result["ending"] != "cut":
                    self._recent.append(result["return"])
                    self.tally.note(info["state"], result)
                    self._played_lately.add(info["state"])
                    self.games += 1
        return rows

    def note_event(self, steps: int, event: str, details: dict[str, Any]) -> None:
        self._run.append("events", {"step": steps, "event": event, **details})

    def note_evaluation(self, steps: int, summary: dict[str, Any], seconds: float) -> None:
        self._last = (self._last[0], self._last[1] + seconds)  # It is no part of the speed.
        self._run.append("evaluations", {"step": steps, "source": "train", **summary})
        self._plot(steps, {f"eval/{key}": summary[key] for key in ("win_rate", "mean_return")})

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
        figures = self.tally.figures
        rates = {f"win_rate/{name}": figures[name]["win_rate"] for name in self._played_lately}
        self._played_lately.clear()
        self._plot(row["step"], row | rates)

    def _plot(self, steps: int, values: dict[str, Any]) -> None:
        for name, value in values.items():
            if name != "step" and isinstance(value, int | float):
                self._board.add_scalar(name, value, steps)

    def state_dict(self) -> dict[str, Any]:
        counts = {"seconds": self.seconds, "games": self.games, "last": self._last}
        return counts | {"recent": list(self._recent), "tally": self.tally.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._started, self.games = time.monotonic() - state["seconds"], state["games"]
        self._last = tuple(state["last"])
        self._recent.extend(state["recent"])
        self.tally.load_state_dict(state["tally"])

    def close(self) -> None:
        self._board.close()
