"""Deciding which of a pool's episodes are recorded."""

import os
from pathlib import Path
from typing import Any

from retrorig.envs.recording import RecordRequest
from retrorig.errors import InputError, checked_count
from retrorig.files import make_folder
from retrorig.records import rank

_NEVER = (float("inf"),)


class RecordingSchedule:
    """Picks every Nth episode to start, over all workers, and with `best` each state's records."""

    def __init__(self, folder: str | Path, every: int, best: bool) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"record should be the path of a folder, not {folder!r:.80}.")
        self.folder = Path(folder).expanduser().absolute()
        self._every = checked_count(every, "record_every")
        self._best = best
        self._started = 0
        self.best_ranks: dict[str, tuple[float, ...]] = {}

    def next(self, state: str) -> RecordRequest:
        if not self._started:
            make_folder(self.folder)
        number = self._started
        self._started = self._started + 1
        always = bool(self._every) and number % self._every == 0
        to_beat = self.best_ranks.get(state, ()) if self._best else _NEVER
        return RecordRequest(self.folder, number, always, to_beat)

    def note(self, state: str, result: dict[str, Any]) -> None:
        self.best_ranks[state] = max(self.best_ranks.get(state, ()), rank(result))

    def state_dict(self) -> dict[str, Any]:
        return {"started": self._started, "best_ranks": list(self.best_ranks.items())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._started = state["started"]
        self.best_ranks = {name: tuple(best) for name, best in state["best_ranks"]}
