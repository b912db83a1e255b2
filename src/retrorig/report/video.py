"""A replay's video: `retrorig.make_video`, which is also what `retrorig replay video` runs."""

import base64
import math
import os
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path

from retrorig.errors import InputError, checked_count
from retrorig.files import replacing
from retrorig.pool.isolated import run_isolated
from retrorig.replays.playback import open_playback
from retrorig.replays.video import Look, write_video
from retrorig.store.outputs import GIF, MP4, checked_output

MOST_SCALE = 8


@dataclass(frozen=True)
class Video:
    """A video that was written. As a notebook cell's result, it shows itself."""

    path: Path
    seconds: float

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.path.read_bytes()).decode()
        if self.path.suffix.lower() == GIF.suffix:
            return f'<img alt="A replay" src="data:image/gif;base64,{data}">'
        return f'<video controls src="data:video/mp4;base64,{data}"></video>'


def make_video(
    replay: str | os.PathLike,
    out: str | os.PathLike | None = None,
    *,
    game: str | os.PathLike | None = None,
    after_reset: bool = False,
    scale: int | None = None,
    overlay: bool = False,
    start: float = 0,
    seconds: float | None = None,
) -> Video:
    """Write a .bk2 replay as an MP4 with sound, by default beside it, or as a GIF."""
    if not isinstance(replay, str | os.PathLike):
        raise InputError(f"Give the path of a .bk2 replay, not {replay!r:.80}.")
    for name, value in (("start", start), ("seconds", seconds or 0)):
        if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise InputError(f"{name} should be a number of seconds, not {value!r:.80}.")
    source = Path(replay).expanduser()
    playback = open_playback(source, os.fspath(game) if game else None, after_reset)
    path = Path(out).expanduser() if out else source.with_suffix(MP4.suffix)
    target = checked_output(path, MP4, GIF)
    gif = path.suffix.lower() == GIF.suffix
    usual_scale = 1 if gif else 2
    scale = usual_scale if scale is None else checked_count(scale, "scale", 1, MOST_SCALE)
    look = Look(gif, scale, overlay, start, seconds)
    with replacing(target) as scratch:
        return Video(path, run_isolated(partial(write_video, playback, scratch, look), source))
