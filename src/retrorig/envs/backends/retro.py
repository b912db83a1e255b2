"""A Retro game behind a discretizer."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from retrorig.emulator.core import Emulator
from retrorig.emulator.input_log import split_pads
from retrorig.emulator.scenario import Scenario
from retrorig.envs.actions import Action, Buttons
from retrorig.envs.backends.base import Backend, byte_space
from retrorig.games.consoles import PAD_BITS
from retrorig.records import State

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


class RetroBackend(Backend):
    emulator: Emulator

    def __init__(self, emulator: Emulator, spec: "EnvSpec") -> None:
        console = emulator.game.console
        self.emulator = emulator
        self._scenario = Scenario(emulator)
        self._masks = [console.mask(action) for action in spec.actions]
        self._fire = console.mask(console.action_buttons[0])
        self.action_names = spec.actions
        self._players = spec.players
        if spec.players == 2 and spec.buttons == "auto":
            self._masks = [one | two << PAD_BITS for two in self._masks for one in self._masks]
            self.action_names = tuple(map(console.combination, self._masks))
        self._observe = emulator.ram_array if spec.observation == "ram" else self.screen
        self.observation_space: gymnasium.Space = byte_space(self._observe())

    def restart(self, state: State, seed: int | None, rng: np.random.Generator) -> None:
        self.emulator.load(state)
        self._scenario.reset()

    def press(self, action: Action) -> None:
        self._hold(action.mask if isinstance(action, Buttons) else self._masks[action])

    def _hold(self, pads: int) -> None:
        first, second = split_pads(pads)
        self.emulator.press(first)
        if self._players == 2:  # Otherwise a wrapper may be holding the second pad.
            self.emulator.press(second, 1)

    def action_pads(self) -> tuple[list[list[int]], int]:
        return [[mask] for mask in self._masks], -1

    def press_fire(self) -> None:
        self._hold(self._fire | self._fire << PAD_BITS)

    def advance(self, draw: bool = True) -> tuple[float, bool, bool]:
        self.emulator.step(draw)
        reward, done = self._scenario.judge()
        return reward, done, False

    def observe(self) -> np.ndarray:
        return self._observe()

    def render(self) -> np.ndarray:
        return self.emulator.screen()

    def info(self) -> dict[str, Any]:
        return self.emulator.variables()

    def close(self) -> None:
        self.emulator.close()
