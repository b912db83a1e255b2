"""Actions in their several forms: numbers, arrays of buttons, and what a wrapper's space holds."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from retrorig.errors import InputError, checked_index

FIRE = "fire"
"""An action beside the numbered ones, for a discretizer need not include the fire button."""
_MOST_NUMBERED = 2**30


@dataclass(frozen=True)
class Buttons:
    """Holds the pads as they are pressed, with a bit for each button. The first's are the low."""

    mask: int


Action = int | Buttons


def is_pair(action: Any) -> bool:
    """Tell whether an action is two: the agent's and the opponent's."""
    if isinstance(action, np.ndarray):
        return action.shape == (2,)
    return isinstance(action, tuple | list) and len(action) == 2


def checked_action(action: Any, count: int, opponent_count: int) -> tuple[int, ...]:
    if type(action) is int and 0 <= action < count:
        return (action,)
    both = zip(action if is_pair(action) else [action], (count, opponent_count), strict=False)
    return tuple(checked_index(one, most, "action") for one, most in both)


def button_mask(pressed: Any, buttons: int) -> int | None:
    """Read a flat array of zeros and ones, of any length, as stable-retro does."""
    try:
        flags = [int(flag) for flag in pressed[:buttons]]
    except (TypeError, ValueError, LookupError):
        return None
    if isinstance(pressed, str | bytes) or not flags or not set(flags) <= {0, 1}:
        return None
    return sum(flag << bit for bit, flag in enumerate(flags))


class ActionMap:
    """Numbers the actions of a space from 0. One with endlessly many has a `count` of 0."""

    def __init__(self, space: spaces.Space) -> None:
        self.space = space
        self._start = getattr(space, "start", 0)
        self._first = int(space.start) if isinstance(space, spaces.Discrete) else None
        self._sizes: list[int] = []
        if isinstance(space, spaces.Discrete):
            self._sizes = [int(space.n)]
        elif isinstance(space, spaces.MultiBinary):
            self._sizes = [2] * math.prod(space.shape)
        elif isinstance(space, spaces.MultiDiscrete):
            self._sizes = space.nvec.ravel().tolist()
        count = math.prod(self._sizes)
        self.count = count if self._sizes and count <= _MOST_NUMBERED else 0

    def action(self, number: int) -> Any:
        if self._first is not None:
            return number + self._first
        digits = np.reshape(np.unravel_index(number, self._sizes), self.space.shape or ())
        return (digits + self._start).astype(self.space.dtype)

    def number(self, action: Any) -> int:
        try:
            digits = np.ravel(np.subtract(action, self._start))
            if np.array_equal(digits, whole := digits.astype(int)):
                return int(np.ravel_multi_index(tuple(whole), self._sizes))
        except (TypeError, ValueError):
            pass
        raise self._refusal(action)

    def checked(self, action: Any) -> Any:
        """Return an action as it goes to a worker: its number, or itself where there are none."""
        if self.count:
            return self.number(action)
        if not isinstance(self.space, spaces.Box):
            return action
        try:
            return np.asarray(action, self.space.dtype).reshape(self.space.shape)
        except (TypeError, ValueError):
            raise self._refusal(action) from None

    def _refusal(self, action: Any) -> InputError:
        return InputError(f"There is no action {action!r:.80}. Give one of {self.space}.")
