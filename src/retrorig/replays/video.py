"""A replay as a video."""

import io
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from retrorig.errors import InputError
from retrorig.replays.encoders import Gif, Mp4
from retrorig.replays.overlay import Overlay
from retrorig.replays.playback import OnFrame, Playback

GIF_LIMIT_SECONDS = 300
_POSTER_SPAN_FRAMES = 10_000


@dataclass(frozen=True)
class Look:
    gif: bool = False
    scale: int = 2
    overlay: bool = False
    start_seconds: float = 0
    seconds: float | None = None
    small: bool = False
    """A small video, for a page to embed, has half the frames, more compression and no sound."""


def write_video(playback: Playback, out: Path, look: Look, on_frame: OnFrame) -> float:
    """Film a replay, and return the video's length in seconds."""
    replay = playback.replay
    video = None
    overlay = Overlay(replay, look.scale) if look.overlay else None
    for played, emulator in playback.frames(on_frame):
        if played == 1:
            rate = emulator.frame_rate
            span = _span(playback, look, rate)
            shown_rate = Gif.RATE if look.gif else rate / 2 if look.small else rate
            sound_rate, quality = (0, 30) if look.small else (emulator.sound_rate, 18)
            video = Gif(out, on_frame) if look.gif else Mp4(out, shown_rate, sound_rate, quality)
            shown = 0
        if overlay:
            overlay.follow(played)
        if played >= span.stop:
            break
        if video and played in span:
            if shown <= (played - span.start) * (shown_rate / rate):
                picture = emulator.screen().repeat(look.scale, 1).repeat(look.scale, 0)
                video.add(overlay.under(picture, replay.pads[played - 1]) if overlay else picture)
                shown += 1
            video.add_sound(emulator.sound())
    assert video
    video.close()
    return len(span) / rate


def write_clip(playback: Playback, out: Path, look: Look, on_frame: OnFrame) -> bytes:
    """Write a video, and return a PNG picture from the thick of the play."""
    write_video(playback, out, look, on_frame)
    # An agent decides only in live rounds. Half-way would often be the start of the second.
    live = sorted(playback.replay.notes.get("decisions") or range(len(playback.replay.pads)))
    early = [frame for frame in live if frame < _POSTER_SPAN_FRAMES] or [0]
    frame = min(early[len(early) // 4], len(playback.replay.pads) - 1)
    screens = (one.screen() for played, one in playback.frames(on_frame) if played > frame)
    Image.fromarray(next(screens)).save(picture := io.BytesIO(), "PNG", optimize=True)
    return picture.getvalue()


def _span(playback: Playback, look: Look, rate: float) -> range:
    """Return the frames to show, counted from 1."""
    count = len(playback.replay.pads)
    first = 1 + round(look.start_seconds * rate)
    if first > count:
        raise InputError(f"{playback.path} lasts {count / rate:.1f} seconds. Lower --start.")
    span = range(first, count + 1)[: max(1, round(look.seconds * rate)) if look.seconds else None]
    if look.gif and len(span) > GIF_LIMIT_SECONDS * rate:
        raise InputError(
            f"A GIF may last {GIF_LIMIT_SECONDS} seconds, and this would last "
            f"{len(span) / rate:.0f}. Choose a part with --start and --seconds, or write an MP4."
        )
    return span
