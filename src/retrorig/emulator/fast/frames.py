"""Running an emulator's frames fast, and going back for what was left out if it is wanted."""

import ctypes
from typing import TYPE_CHECKING

from retrorig.emulator.fast import native

if TYPE_CHECKING:
    from retrorig.emulator.core import Emulator

# A snapshot costs about a fifth of a frame, and going back costs the frames since the last one.
_SNAPSHOT_EVERY_FRAMES = 128
_SPOILT = 2  # As in frame.c.


class _Snapshot:
    def __init__(self) -> None:
        self._library = native.library()
        self._bytes = ctypes.create_string_buffer(self._library.take_snapshot(None))
        self._frame = 0

    def take(self, frame: int) -> None:
        self._library.take_snapshot(self._bytes)
        self._frame = frame

    def restore(self) -> int:
        """The number of the frame that comes next."""
        self._library.restore_snapshot(self._bytes)
        return self._frame


class FastFrames:
    """Whether to draw a frame is only a forecast. A wrong one costs time, and nothing else."""

    def __init__(self) -> None:
        self._run_frame = native.library().run_frame
        self._first, self._recent = _Snapshot(), _Snapshot()
        self._drawn = self._snapshot_due = 0

    def run(self, frame: int, pictures: int) -> int:
        """`frame` counts from the last load of a state. Anything but 0 calls for `mend`."""
        if not frame:
            self._first.take(frame)
            native.library().malloc_trim(0)  # Unzipping the state has left megabytes of free heap.
        if not frame or frame == self._snapshot_due:
            self._recent.take(frame)
            self._snapshot_due = frame + _SNAPSHOT_EVERY_FRAMES
        # Nothing before a snapshot can be drawn later, so the last frame before it is drawn now.
        self._drawn = pictures | native.WHOLE * (frame + 1 == self._snapshot_due)
        return self._run_frame(self._drawn)

    def mend(self, emulator: "Emulator", fault: int) -> None:
        """The screen has leftovers of earlier frames in it, so those have to be drawn."""
        if fault == _SPOILT:
            emulator.stop_fast_frames()
        else:
            self._draw_again(emulator, 2, native.WHOLE)

    def draw_last(self, emulator: "Emulator", picture: int) -> None:
        if emulator.input_log.pads and not self._drawn & picture:
            self._draw_again(emulator, 1, picture)

    def _draw_again(self, emulator: "Emulator", count: int, picture: int) -> None:
        end, faults = len(emulator.input_log.pads), set()
        pictures = self._drawn = self._drawn | picture | native.WHOLE
        self._snapshot_due = end  # Whoever looks once may look after each step.

        def run(frame: int) -> None:
            faults.add(self._run_frame(pictures * (frame >= end - count)))

        emulator.retake(self._recent.restore, run)
        if _SPOILT in faults:
            emulator.stop_fast_frames()

    def catch_up(self, emulator: "Emulator") -> None:
        """Play the whole tape as stable-retro does, which brings the sound chips up to date."""

        def rewind() -> int:
            emulator.core.set_state(emulator.input_log.payload)  # This resets the mixer too.
            return self._first.restore()

        if emulator.input_log.pads:
            emulator.retake(rewind, lambda _: emulator.full_frame())
