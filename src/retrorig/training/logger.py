"""What a run writes down as it goes, and tells the user's callbacks."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.matchmaking.tally import Tally
from retrorig.records import Infos
from retrorig.store.run import Run

Callback = Callable[[dict[str, Any]], Any]
_CALLBACKS = ("on_progress", "on_episode", "on_evaluation", "stop_when")


def checked_callbacks(*functions: Callback | None) -> dict[str, Callback]:
    given = {n: f for n, f in zip(_CALLBACKS, functions, strict=True) if f is not None}
    for name, function in given.items():
        if not callable(function):
            raise InputError(f"{name} should be a function of one dict, not {function!r:.80}.")
    return given


class Logger:
    def __init__(self, run: Run, config: Config, callbacks: Mapping[str, Callback]) -> None:
        self._run = run
        self._callbacks = callbacks
        self._board: SummaryWriter | None = None
        self._recent: deque[float] = deque(maxlen=config.recent_episodes)
        self._trained: deque[float] = deque(maxlen=config.recent_episodes)
        self._started = time.monotonic()
        self._last = (0, 0.0)
        self._played_lately: set[str] = set()
        self._tally = Tally(config.recent_episodes, config.matchmaking.win_return)
        self.episodes = 0
        self.copy_to: Callable[[int, dict[str, Any]], None] = lambda *_: None
        """It gets whatever TensorBoard does."""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def mean_return(self) -> float | None:
        """Return the mean return of the recent episodes."""
        return statistics.fmean(self._recent) if self._recent else None

    def open_tensorboard(self, steps: int) -> None:
        self._board = SummaryWriter(str(self._run.tensorboard), purge_step=steps + 1)

    def tell(self, callback: str, row: dict[str, Any]) -> Any:
        return callback in self._callbacks and self._callbacks[callback](row)

    def log_episodes(self, steps: int, infos: Infos) -> list[dict[str, Any]]:
        """Log the episodes that ended, and return their lines."""
        rows = []
        for worker, info in infos.items():
            if "incident" in info:
                self._run.log_event(steps, "worker replaced", worker=worker, **info)
            elif result := info.get("result"):
                row = {"step": steps, "worker": worker, "state": info["state"], **result}
                if "replay" in row:  # Relative, so that the run can be moved.
                    result["replay"] = str(Path(row["replay"]).resolve())
                    row["replay"] = f"{self._run.replays.name}/{Path(row['replay']).name}"
                self._run.append("episodes", row)
                rows.append(row)
                if result["ending"] != "cut":
                    self._recent.append(result["return"])
                    if "trained_return" in result:
                        self._trained.append(result["trained_return"])
                    self._tally.note(info["state"], result)
                    self._played_lately.add(info["state"])
                    self.episodes += 1
        return rows

    @contextmanager
    def leaving_out(self) -> Iterator[None]:
        """Keep time that goes to an evaluation or an exploiter out of the speed."""
        started = time.monotonic()
        yield
        self._last = (self._last[0], self._last[1] + time.monotonic() - started)

    def log_evaluation(self, steps: int, summary: dict[str, Any]) -> None:
        self._run.append("evaluations", {"step": steps, "source": "train", **summary})
        keys = ("win_rate", "mean_return", "mean_trained_return")
        self._plot(steps, {f"eval/{key}": summary[key] for key in keys})

    def log_metrics(self, steps: int, metrics: dict[str, float]) -> dict[str, Any]:
        """Log a line of metrics, and return it with each state's figures beside it."""
        (last_steps, last_seconds), self._last = self._last, (steps, seconds := self.seconds)
        row: dict[str, Any] = {
            "step": steps,
            "seconds": round(seconds, 2),
            "steps_per_second": round((steps - last_steps) / (seconds - last_seconds), 1),
            "games": self.episodes,
            "mean_return": self.mean_return,
            **({"mean_trained_return": statistics.fmean(self._trained)} if self._trained else {}),
            **metrics,
        }
        self._run.append("metrics", row)
        figures = self._tally.figures
        rates = {f"win_rate/{name}": figures[name]["win_rate"] for name in self._played_lately}
        self._played_lately.clear()
        self._plot(steps, row | rates)
        return row | {"states": dict(figures)}

    def _plot(self, steps: int, values: dict[str, Any]) -> None:
        numbers = {n: v for n, v in values.items() if n != "step" and isinstance(v, int | float)}
        self.copy_to(steps, numbers)
        for name, value in numbers.items():
            if self._board:
                self._board.add_scalar(name, value, steps)

    def state_dict(self) -> dict[str, Any]:
        counts = {"seconds": self.seconds, "games": self.episodes, "last": self._last}
        recent = {"recent": list(self._recent), "trained": list(self._trained)}
        return counts | recent | {"tally": self._tally.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._started = time.monotonic() - state["seconds"]
        self.episodes = state["games"]
        self._last = tuple(state["last"])
        self._recent.extend(state["recent"])
        self._trained.extend(state["trained"])
        self._tally.load_state_dict(state["tally"])

    def close(self) -> None:
        if self._board and not self._run.is_gone:
            self._board.close()
