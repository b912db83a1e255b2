"""The user's functions that a run calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from retrorig.errors import InputError

Callback = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class Callbacks:
    on_progress: Callback | None = None
    on_game: Callback | None = None
    on_evaluation: Callback | None = None
    stop_when: Callback | None = None

    def __post_init__(self) -> None:
        for name, callback in vars(self).items():
            if callback is not None and not callable(callback):
                raise InputError(f"{name} should be a function of one dict, not {callback!r:.80}.")
