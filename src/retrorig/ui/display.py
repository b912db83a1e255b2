"""What the loop of play needs of a window or a page."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from retrorig.emulator.core import Emulator

_MOST_LAG_SECONDS = 0.25


class ClosedError(Exception):
    """The person has closed the window or the page, or has quit."""


@dataclass(frozen=True)
class Outcome:
    """Tells how an episode or a stretch of free play ended."""

    sentence: str
    replay: Path | None = None
    command: str | None = None
    """The command that learns from the person's side of the replay."""


class Display(Protocol):
    keys: set[str]
    """The keys that were down at any moment since the frame before, so that no tap is lost."""

    @property
    def gamepads(self) -> list[set[str]]:
        """What is held on each gamepad, in SDL's names. The left stick counts as the cross."""

    def begin(self, emulator: Emulator | None, has_player: bool) -> None:
        """Get ready for a game. One without an emulator has no sound, pads or states."""

    def play_sound(self, samples: np.ndarray) -> None:
        """Take the sound of the frame that is shown next, as int16 (samples, 2)."""

    def show(self, image: np.ndarray, rate: float) -> None:
        """Draw, wait for the next frame's time, and hear the keys. It may raise ClosedError."""

    def report(self, outcome: Outcome) -> None: ...


class Pacer:
    """Keeps a game at its true speed. After a long stall it goes on, and does not race."""

    def __init__(self) -> None:
        self._due = time.monotonic()

    def wait(self, rate: float) -> None:
        now = time.monotonic()
        self._due = now if now - self._due > _MOST_LAG_SECONDS else self._due + 1 / rate
        time.sleep(max(0.0, self._due - now))
