"""What the frame skipper needs of a game."""

from typing import Any, Protocol

import gymnasium
import numpy as np

from retrorig.emulator.core import Emulator
from retrorig.envs.actions import Action, Buttons
from retrorig.errors import InputError
from retrorig.records import State


class Backend(Protocol):
    """Advances a game one frame at a time, and draws only when it is asked to."""

    action_names: tuple[str, ...]
    observation_space: gymnasium.Space
    emulator: Emulator | None = None
    frame_rate: float = 60.0
    locked_buttons: int = 0
    """The mask of the buttons that no array of buttons can press."""
    layers: str = "all"
    """The layers of the screen that the agent sees."""

    def restart(self, state: State, seed: int | None, rng: np.random.Generator) -> None:
        """Begin an episode with nothing pressed. `seed` is the one that `rng` just got, if any."""

    def press(self, action: Action) -> None:
        """Take this action from the next frame on."""

    def press_fire(self) -> None: ...

    def action_pads(self) -> tuple[list[list[int]], int]:
        """Return each action's pads, frame by frame, and the mask of the buttons that stay down."""
        return [], 0

    def press_opponent(self, action: Action) -> None:
        raise InputError("Only a fighter's two-player states take a pair of actions. Give one.")

    def advance(self, draw: bool = True) -> tuple[float, bool, bool]:
        """Play one frame: its reward, terminated and truncated. `draw` if it will be looked at."""
        ...

    def describe(self, action: Action) -> str:
        if isinstance(action, Buttons):
            assert self.emulator
            return self.emulator.game.console.combination(action.mask)
        return self.action_names[action]

    def screen(self, layers: str | None = None) -> np.ndarray:
        assert self.emulator
        return self.emulator.picture(layers or self.layers)

    @property
    def packs_screens(self) -> bool:
        return bool(self.emulator and self.emulator.is_native)

    def begin_step(self) -> None:
        return

    def variables(self, opponent: bool = False) -> dict[str, Any]:
        """Return the variables that a reward function gets."""
        return self.info()

    def settle(self) -> None:
        """Decide an episode that the user's scenario or wrapper has ended."""
        return

    def outcome(self) -> dict[str, Any]:
        """Return what the episode's result should say beside its return."""
        return {}

    def observe(self) -> Any: ...
    def info(self) -> dict[str, Any]: ...
    def render(self) -> Any: ...
    def close(self) -> None: ...


def byte_space(example: np.ndarray) -> gymnasium.spaces.Box:
    return gymnasium.spaces.Box(0, 255, example.shape, np.uint8)
