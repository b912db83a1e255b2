"""Any observation as the parts that buffers and networks take."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces

from retrorig.envs.pictures import channels_first, shows_screen
from retrorig.errors import InputError
from retrorig.observations import (
    FEATURES,
    FLOAT_PIXELS,
    PIXELS,
    RAM,
    Parts,
    Shapes,
    is_screen,
)

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

# A smaller array is taken for a table of numbers. What is made of a screen is in less doubt.
_LEAST_SIDE, _LEAST_SIDE_FROM_SCREEN = 36, 16


def _planes(image: np.ndarray) -> np.ndarray:
    """Return an image as (channels, height, width), with any frames joined to the channels."""
    if image.ndim > 2 and image.shape[-1] <= image.shape[-3]:
        image = np.moveaxis(image, -1, -3)
    return image.reshape(math.prod(image.shape[:-2]), *image.shape[-2:])


def _kind(space: gymnasium.Space, spec: "EnvSpec", least_side: int) -> str | None:
    if is_screen(space):
        return PIXELS
    if not isinstance(space, spaces.Box):
        return None
    if len(space.shape) < 2:
        return RAM if spec.observation == "ram" and space.dtype == np.uint8 else None
    if min(_planes(space.low).shape[1:]) >= least_side:
        return PIXELS if space.dtype == np.uint8 else FLOAT_PIXELS
    return None


class Layout:
    """Splits an observation into at most one picture or RAM, and one vector of all the rest."""

    def __init__(self, space: Any, spec: "EnvSpec", before_wrappers: gymnasium.Space) -> None:
        least_side = _LEAST_SIDE_FROM_SCREEN if shows_screen(before_wrappers) else _LEAST_SIDE
        entries: dict[Any, Any] = dict(space) if isinstance(space, spaces.Dict) else {None: space}
        self.shapes: Shapes = {}
        self._main: tuple[str, Any] | None = None
        for key, entry in sorted(entries.items(), key=lambda item: not is_screen(item[1])):
            if name := _kind(entry, spec, least_side):
                self._arranged: Callable[[np.ndarray], np.ndarray] = (
                    channels_first if is_screen(entry) else np.ravel if name == RAM else _planes
                )
                self._main = (name, key)
                self._declared = entries.pop(key).shape
                self.shapes[name] = self._arranged(entry.low).shape
                break
        self._rest = spaces.Dict(entries) if self._main and entries else None
        self._rest = self._rest if self._main else space
        if self._rest is not None:
            if not self._rest.is_np_flattenable:
                raise InputError(f"Observations of {space} have no fixed size. Wrap them in a Box.")
            self.shapes[FEATURES] = (spaces.flatdim(self._rest),)

    def __call__(self, observation: Any) -> Parts:
        parts: Parts = {}
        if self._main:
            name, key = self._main
            array = np.asarray(observation if key is None else observation[key])
            _check_shape(array.shape, self._declared)
            if name != FLOAT_PIXELS and array.dtype.kind == "f" and 0 < array.max() <= 1:
                raise InputError(
                    "An observation runs from 0 to 1, where its space says uint8. A wrapper "
                    "that changes it must set observation_space."
                )
            parts[name] = self._arranged(array)
        if self._rest is not None:
            parts[FEATURES] = np.asarray(spaces.flatten(self._rest, observation), np.float32)
            _check_shape(parts[FEATURES].shape, self.shapes[FEATURES])
        return parts


def _check_shape(found: tuple[int, ...], declared: tuple[int, ...]) -> None:
    if found != declared:
        raise InputError(
            f"An observation has shape {found}, where its space says {declared}. A wrapper that "
            "changes it must set observation_space."
        )
