"""Cutting a long step into slices, so that the master need not wait for the whole of it.

A worker reports the end of each slice, and sits out one turn for each. Slices count the game's
frames and never time, so which turns it sits out is the same in every run.
"""

from collections.abc import Callable

from retrorig.emulator.core import Emulator

_LEAST_FRAMES = 12
_STEPS_OF_FRAMES = 2  # A scene's frames are not looked at, so they take about half the time.
SLICES_PER_RESET = 16
"""Starting an emulated game again may take as long as so many steps. Too few would hold all up."""


class Slicer:
    """Counts the frames of a step, and calls `report` whenever they begin another slice."""

    def __init__(self, frame_skip: int) -> None:
        self._slice_frames = max(_LEAST_FRAMES, _STEPS_OF_FRAMES * frame_skip)
        self._frames = self._played = 0
        self._report: Callable[[], None] | None = None
        self.emulator: Emulator | None = None

    def begin(self, report: Callable[[], None]) -> None:
        self._report = report
        self._frames = 0
        self._played = self.emulator.frames_played if self.emulator else 0

    def end(self) -> None:
        self._report = None

    def note_frame(self) -> None:
        if self.emulator:
            if self._played == self.emulator.frames_played:
                return  # Fast frames play some again, and that must change nothing.
            self._played = self.emulator.frames_played
        if self._frames == self._slice_frames:
            self._frames = 0
            self.note_slices(1)
        self._frames += 1

    def note_slices(self, count: int) -> None:
        for _ in range(count):
            if self._report:
                self._report()
