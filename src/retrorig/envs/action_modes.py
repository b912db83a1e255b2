"""stable-retro's four action modes, for one pad or two."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from retrorig.envs.actions import ActionMap, button_mask
from retrorig.errors import checked_index
from retrorig.games.consoles import PAD_BITS


class ActionMode:
    """Turns the actions of a setting of `buttons` into the bits of both pads.

    `groups` are the game's lists of masks, of which an action takes one each, and `filtered` keeps
    what they allow of a mask.
    """

    def __init__(
        self,
        buttons: str,
        players: int,
        num_buttons: int,
        groups: Sequence[Sequence[int]],
        filtered: Callable[[int], int],
    ) -> None:
        self._buttons = buttons
        self._players = players
        self._num_buttons = num_buttons
        self._filtered = filtered
        self._groups = [
            [mask << PAD_BITS * p for mask in g] for p in range(players) for g in groups
        ]
        self._sizes = [len(group) for group in self._groups]
        self.space: spaces.Space = spaces.MultiBinary(num_buttons * players)
        if buttons == "discrete":
            self.space = spaces.Discrete(math.prod(self._sizes))
        elif buttons == "multi_discrete":
            self.space = spaces.MultiDiscrete(self._sizes)
        self._action_map = ActionMap(self.space)

    def pads(self, action: Any) -> int | None:
        """Return what an action presses, or None if it should be an array and is not one."""
        if self._buttons == "discrete":
            number = checked_index(action, self._action_map.count, "action")
            return self._joined(np.unravel_index(number, self._sizes, order="F"))
        if self._buttons == "multi_discrete":
            return self._joined(self._action_map.action(self._action_map.number(action)))
        width = self._num_buttons
        if type(action) is int or (flags := button_mask(action, width * self._players)) is None:
            return None
        masks = [flags & (1 << width) - 1, flags >> width]
        first, second = map(self._filtered, masks) if self._buttons == "filtered" else masks
        return first | second << PAD_BITS

    def _joined(self, choices: Any) -> int:
        pads = 0
        for group, choice in zip(self._groups, choices, strict=True):
            pads |= group[choice]
        return pads
