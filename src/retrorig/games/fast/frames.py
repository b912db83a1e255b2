"""Running an emulator's frames fast, and going back for what was left out if it is wanted."""

import ctypes
import os
from typing import TYPE_CHECKING

from retrorig.games.fast import native

if TYPE_CHECKING:
    from retrorig.games.emulator import Emulator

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
        library = native.library()
        self.usable = bool(
            library.attach(os.fsencode(native.core_path())) and library.cartridge_is_ordinary()
        )
        self._run_frame, self._first, self._recent = library.run_frame, _Snapshot(), _Snapshot()
        self.bitmap = native.bitmap()
        self._drawn, self._snapshot_due = True, 0

    def run(self, frame: int, draw: bool) -> int:
        """`frame` counts from the last load of a state. Anything but 0 calls for `mend`."""
        if not frame:
            self._first.take(frame)
            native.library().malloc_trim(0)  # Unzipping the state has left megabytes of free heap.
        if not frame or frame == self._snapshot_due:
            self._recent.take(frame)
            self._snapshot_due = frame + _SNAPSHOT_EVERY_FRAMES
        # Nothing before a snapshot can be drawn later, so the last frame before it is drawn now.
        self._drawn = draw or frame + 1 == self._snapshot_due
        return self._run_frame(self._drawn)

    def mend(self, emulator: "Emulator", fault: int) -> None:
        """The screen has leftovers of earlier frames in it, so those have to be drawn."""
        if fault == _SPOILT:
            emulator.go_plain()
        else:
            self._draw_again(emulator, 2)

    def draw_last(self, emulator: "Emulator") -> None:
        if emulator.tape.pads and not self._drawn:
            self._draw_again(emulator, 1)

    def _draw_again(self, emulator: "Emulator", count: int) -> None:
        end, faults = len(emulator.tape.pads), set()
        self._drawn, self._snapshot_due = True, end  # Whoever looks once may look after each step.
        emulator.retake(
            self._recent.restore, lambda frame: faults.add(self._run_frame(frame >= end - count))
        )
        if _SPOILT in faults:
            emulator.go_plain()

    def catch_up(self, emulator: "Emulator") -> None:
        """Play the whole tape as stable-retro does, which brings the sound chips up to date."""

        def rewind() -> int:
            emulator.core.set_state(emulator.tape.payload)  # This resets the mixer too.
            return self._first.restore()

        if emulator.tape.pads:
            emulator.retake(rewind, lambda _: emulator.core.step())
