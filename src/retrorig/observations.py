"""An observation as named parts, and as users see it."""

from typing import Any

import numpy as np
from gymnasium import spaces

PIXELS = "pixels"
FLOAT_PIXELS = "float_pixels"
RAM = "ram"
FEATURES = "features"
LABELS = "labels"
"""A fight's features as a part that no network sees, for the side loss."""
REWARD = "reward"

# Inside retrorig an observation is always named parts: a picture, (channels, height, width), or
# RAM, (n,); FEATURES, (n,); or both. A stack joins frames along that first axis, oldest first.
Parts = dict[str, np.ndarray]
Shapes = dict[str, tuple[int, ...]]
DTYPES: dict[str, type] = {
    PIXELS: np.uint8,
    FLOAT_PIXELS: np.float32,
    RAM: np.uint8,
    FEATURES: np.float32,
    LABELS: np.float32,
    REWARD: np.float64,
}


def as_parts(obs: Any) -> Parts:
    """Name the parts of one observation, or of a batch."""
    if isinstance(obs, dict):
        return obs
    if obs.ndim > 2:
        return {PIXELS if obs.dtype == np.uint8 else FLOAT_PIXELS: obs}
    return {RAM if obs.dtype == np.uint8 else FEATURES: obs}


def picture_shape(shapes: Shapes) -> tuple[int, ...] | None:
    return shapes.get(PIXELS) or shapes.get(FLOAT_PIXELS)


def unlabelled(parts: dict[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in parts.items() if name != LABELS}


def as_public(parts: dict[str, Any]) -> Any:
    """Return parts as users see them: the one array itself, or a dict where there are two."""
    return next(iter(parts.values())) if len(parts) == 1 else parts


def space_of(shapes: Shapes) -> spaces.Space:
    boxes: dict[str, spaces.Space] = {
        name: spaces.Box(0, 255, shape, np.uint8)
        if DTYPES[name] == np.uint8
        else spaces.Box(-np.inf, np.inf, shape, np.float32)
        for name, shape in shapes.items()
    }
    return joined_space(boxes)


def joined_space(boxes: dict[str, spaces.Space]) -> spaces.Space:
    return as_public(boxes) if len(boxes) == 1 else spaces.Dict(boxes)


def is_screen(space: spaces.Space) -> bool:
    """Tell whether a space is uint8 (height, width) or (height, width, channels)."""
    return (
        isinstance(space, spaces.Box)
        and space.dtype == np.uint8
        and (len(space.shape) == 2 or (len(space.shape) == 3 and space.shape[2] in (1, 3)))
    )
