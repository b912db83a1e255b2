"""Writing pictures to MP4 or GIF. PyAV carries its own FFmpeg."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

_SOUND_RATE = 44_100
_GIF_FRAME_MS = 50


def _fitted(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Fit a picture to the video's size, since a game can change its resolution."""
    if image.shape[:2] == (height, width):
        return np.ascontiguousarray(image)
    canvas = np.zeros((height, width, 3), np.uint8)
    kept = image[:height, :width]
    canvas[: kept.shape[0], : kept.shape[1]] = kept
    return canvas


class Mp4:
    def __init__(self, path: Path, rate: float, sound_rate: float = 0, quality: int = 18) -> None:
        """Open a video whose `quality` is H.264's constant rate factor: lower is better."""
        self._file = av.open(str(path.absolute()), "w", "mp4", options={"movflags": "faststart"})
        options = {"crf": str(quality), "preset": "veryfast"}
        self._video = self._file.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), options
        )
        self._sound = self._file.add_stream("aac", _SOUND_RATE) if sound_rate else None
        self._sound_rate = round(sound_rate)
        self._samples = 0
        self._frames = 0

    def add(self, image: np.ndarray) -> None:
        video = self._video
        if not self._frames:
            video.height, video.width = (side + side % 2 for side in image.shape[:2])
        frame = av.VideoFrame.from_ndarray(_fitted(image, video.height, video.width), "rgb24")
        frame.pts = self._frames
        self._frames = self._frames + 1
        self._file.mux(video.encode(frame))

    def add_sound(self, samples: np.ndarray) -> None:
        """Add samples as int16 (count, 2), after the first picture."""
        if self._sound and len(samples):
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", "stereo")
            frame.sample_rate = self._sound_rate
            frame.pts = self._samples
            self._samples += len(samples)
            self._file.mux(self._sound.encode(frame))

    def close(self) -> None:
        for stream in (self._video, self._sound):
            if stream and self._frames:
                self._file.mux(stream.encode())
        self._file.close()


class Gif:
    RATE = 1000 / _GIF_FRAME_MS

    def __init__(self, path: Path, on_picture: Callable[[], None]) -> None:
        self._path = path
        self._on_picture = on_picture
        self._pictures: list[Image.Image] = []

    def add(self, image: np.ndarray) -> None:
        width, height = self._pictures[0].size if self._pictures else image.shape[1::-1]
        self._pictures.append(Image.fromarray(_fitted(image, height, width)).quantize())

    def add_sound(self, samples: np.ndarray) -> None:
        """Drop the samples, since a GIF is silent."""

    def close(self) -> None:
        def later_pictures() -> Iterator[Image.Image]:
            for picture in self._pictures[1:]:
                self._on_picture()
                yield picture

        options = {"duration": _GIF_FRAME_MS, "loop": 0, "append_images": later_pictures()}
        self._pictures[0].save(self._path, "GIF", save_all=True, **options)
