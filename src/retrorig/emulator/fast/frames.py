"""Running an emulator's frames fast, and going back for what was left out if it is wanted."""

import ctypes
from collections.abc import Callable

from retrorig.emulator.fast import native

Retake = Callable[[Callable[[], int], Callable[[int], object]], None]
"""This rewinds by its first function, and has the second run each logged frame from there."""

# A snapshot costs about a fifth of a frame, and going back costs the frames since the last one.
_SNAPSHOT_EVERY_FRAMES = 128
_SPOILT = 2  # As in frame.c.


class _Snapshot:
    def __init__(self) -> None:
        self._library = native.library()
        self._bytes = ctypes.create_string_buffer(self._library.take_snapshot(None))
        self._frame = 0

    def copy(self) -> "_Snapshot":
        other = _Snapshot()
        ctypes.memmove(other._bytes, self._bytes, len(self._bytes))
        other._frame = self._frame
        return other

    def take(self, frame: int) -> None:
        self._library.take_snapshot(self._bytes)
        self._frame = frame

    def restore(self) -> int:
        """Restore the snapshot, and return the number of the frame that comes next."""
        self._library.restore_snapshot(self._bytes)
        return self._frame


class FastFrames:
    """Runs frames without sound or pictures. A picture that is missed after all costs only time."""

    def __init__(self) -> None:
        self._run_frame = native.library().run_frame
        self._first = _Snapshot()
        self._recent = _Snapshot()
        self._drawn = self._snapshot_due = 0

    def run(self, frame: int, pictures: int) -> int:
        """Run a frame, counted from the last load. Any result but 0 calls for `mend`."""
        if not frame:
            self._first.take(frame)
            native.library().malloc_trim(0)  # Unzipping the state has left megabytes of free heap.
        if not frame or frame == self._snapshot_due:
            self._recent.take(frame)
            self._snapshot_due = frame + _SNAPSHOT_EVERY_FRAMES
        # Nothing before a snapshot can be drawn later, so the last frame before it is drawn now.
        self._drawn = pictures | native.WHOLE * (frame + 1 == self._snapshot_due)
        return self._run_frame(self._drawn)

    def mend(self, retake: Retake, played: int, fault: int) -> bool:
        """Draw the earlier frames whose leftovers are on the screen. Return whether that worked."""
        return fault != _SPOILT and self._draw_again(retake, played, 2, native.WHOLE)

    def draw_last(self, retake: Retake, played: int, picture: int) -> bool:
        """Draw a picture of the last frame if it was left out. Return whether that worked."""
        if not played or self._drawn & picture:
            return True
        return self._draw_again(retake, played, 1, picture)

    def _draw_again(self, retake: Retake, played: int, count: int, picture: int) -> bool:
        faults = set()
        pictures = self._drawn = self._drawn | picture | native.WHOLE
        self._snapshot_due = played  # Whoever looks once may look after each step.

        def run(frame: int) -> None:
            faults.add(self._run_frame(pictures * (frame >= played - count)))

        retake(self._recent.restore, run)
        return _SPOILT not in faults

    def mark(self) -> Callable[[], None]:
        """Return a function that brings back this moment, even after other states were loaded."""
        now = _Snapshot()
        now.take(0)
        first = self._first.copy()
        recent = self._recent.copy()
        due = self._snapshot_due

        def go_back() -> None:
            now.restore()
            self._first = first.copy()
            self._recent = recent.copy()
            self._snapshot_due = due
            self._drawn = 0  # The bitmaps hold another moment's pictures.

        return go_back

    def rewind(self) -> int:
        """Go back to the last load of a state, and return the number of the next frame."""
        return self._first.restore()
