"""Operations on pictures: pool, crop, grey, resize, stamp and blank."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import cv2
import gymnasium
import numpy as np
from gymnasium import spaces

from retrorig.emulator.fast import native
from retrorig.errors import InputError
from retrorig.observations import is_screen

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

# The emulator's packed screens have 2 bytes a pixel.
_TO_GREY = {3: cv2.COLOR_RGB2GRAY, 2: cv2.COLOR_BGR5652GRAY}  # They give the same greys.


def screen_key(space: gymnasium.Space) -> str | None:
    """Return the key of the first screen in a Dict space."""
    entries = space.items() if isinstance(space, spaces.Dict) else ()
    return next((key for key, entry in entries if is_screen(entry)), None)


def shows_screen(space: gymnasium.Space) -> bool:
    return is_screen(space) or screen_key(space) is not None


def brighter(earlier: Any, latest: Any, packed: bool) -> Any:
    """Max-pool two observations' pictures, unless the resolution changed between them."""
    if isinstance(earlier, dict):
        return {name: brighter(earlier[name], latest[name], packed) for name in latest}
    if getattr(earlier, "ndim", 0) < 2 or earlier.shape != latest.shape:
        return latest
    return native.brighten(latest, earlier) if packed else np.maximum(earlier, latest)


def shrink(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize an image nearly as an area resize does, in a quarter of the time.

    A bilinear resize drops no pixel while it shrinks by two at most. So one of those goes to a
    power-of-two multiple of the size, and exact halvings, which are fast, do the rest.
    """
    halvings = 0
    while image.shape[0] > height << halvings + 1 or image.shape[1] > width << halvings + 1:
        halvings += 1
    image = cv2.resize(image, (width << halvings, height << halvings))
    for left in reversed(range(halvings)):
        image = cv2.resize(image, (width << left, height << left), interpolation=cv2.INTER_AREA)
    return image


class Preprocessor:
    """Crops, greys and resizes a screen, packed or not, to (height, width) and perhaps 3."""

    def __init__(self, screen_shape: tuple[int, ...], spec: "EnvSpec") -> None:
        height, width, *channels = screen_shape
        self._window = (slice(None), slice(None))
        if spec.crop:
            x, y, crop_width, crop_height = spec.crop
            if x + crop_width > width or y + crop_height > height:
                raise InputError(
                    f"crop = {list(spec.crop)} (x, y, width, height) reaches outside the "
                    f"screen, which is {width} wide and {height} high."
                )
            height, width = crop_height, crop_width
            self._window = (slice(y, y + height), slice(x, x + width))
        self._size = spec.size if spec.resize else (height, width)
        self._to_grey = spec.grey and channels == [3]
        self.shape = (*self._size, 3) if channels == [3] and not spec.grey else self._size

    def __call__(self, screen: np.ndarray) -> np.ndarray:
        image = screen[self._window]
        if self._to_grey:
            image = cv2.cvtColor(image, _TO_GREY[image.shape[2]])
        elif image.shape[2:] == (2,):
            image = cv2.cvtColor(image, cv2.COLOR_BGR5652RGB)
        return shrink(image, *self._size)


def channels_first(image: np.ndarray) -> np.ndarray:
    return image[None] if image.ndim == 2 else image.transpose(2, 0, 1)


def stamp(picture: np.ndarray, rows: list[list[float]]) -> None:
    """Write numbers from 0 to 1 across the top rows, which every convolution reaches."""
    for row, numbers in zip(picture, rows, strict=False):
        row.T[...] = _stamped_row(tuple(numbers), picture.shape[1])


@lru_cache(1024)
def _stamped_row(numbers: tuple[float, ...], width: int) -> np.ndarray:
    return (255 * np.array(numbers))[np.arange(width) * len(numbers) // width].astype(np.uint8)


def blanked(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {name: blanked(part) for name, part in observation.items()}
    return np.zeros_like(observation)
