"""What wrappers that were written for stable-retro reach for on `unwrapped`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from retrorig.emulator.core import Emulator
from retrorig.envs.actions import Action, Buttons, button_mask
from retrorig.envs.backends.base import Backend
from retrorig.envs.base_env import BaseEnv
from retrorig.errors import InputError
from retrorig.games.consoles import PAD_BITS
from retrorig.games.states import find_state, pack
from retrorig.records import State

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


class Core:
    """Acts as a `RetroEmulator`, and logs its frames, buttons and loaded states for the replay."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._emulator.core, name)

    def step(self) -> None:
        self._emulator.step()

    def set_button_mask(self, mask: Sequence[int], player: int = 0) -> None:
        self._emulator.press(button_mask(mask, PAD_BITS) or 0, player)

    def set_state(self, state: bytes) -> bool:
        self._emulator.restore(state, "the state that a wrapper gave to em.set_state")
        return True

    def get_state(self) -> bytes:
        return self._emulator.save()

    def get_screen(self) -> np.ndarray:
        return self._emulator.whole_screen()

    def get_audio(self) -> np.ndarray:
        return self._emulator.sound()

    def add_cheat(self, code: str) -> None:
        self._emulator.stop_fast_frames()
        self._emulator.cheating = True
        self._emulator.core.add_cheat(code)


class RetroBaseEnv(BaseEnv):
    """Adds the members of stable-retro's `RetroEnv`, and takes its arrays of buttons."""

    players = 1
    """A wrapper plays one side. In a fight of two, the other side has a copy of it."""

    def __init__(self, backend: Backend, spec: "EnvSpec", state: State) -> None:
        super().__init__(backend, spec, state)
        assert backend.emulator
        self._emulator = backend.emulator
        game = backend.emulator.game
        self.gamename = game.retro_name
        self.system = game.console.name
        self.buttons = list(game.console.buttons)
        self.num_buttons = len(game.console.buttons)
        self.button_space = spaces.MultiBinary(self.num_buttons)
        self.locked_buttons = backend.locked_buttons
        if spec.buttons != "auto":
            self.action_space = self.button_space

    def decode(self, action: Any) -> Action:
        return self.decode_as(action, self._settings.buttons, self.locked_buttons)

    def decode_as(self, action: Any, buttons: str, locked_buttons: int) -> Action:
        """Read the action of a player with this setting of `buttons`."""
        if type(action) is int or (mask := button_mask(action, self.num_buttons)) is None:
            return super().decode(action)
        if buttons == "filtered":
            mask = self._emulator.data.filter_action(mask)
        return Buttons(mask & ~locked_buttons)

    @property
    def em(self) -> Core:
        return Core(self._emulator)

    @property
    def data(self) -> Any:
        return self._emulator.lend_data()

    @property
    def button_combos(self) -> list[list[int]]:
        return self._emulator.data.valid_actions()

    def set_value(self, name: str, value: Any) -> None:
        self.data.set_value(name, value)

    def get_ram(self) -> np.ndarray:
        return self._emulator.ram_array()

    def get_screen(self, player: int = 0, apply_rotation: bool = False) -> np.ndarray:
        return self._emulator.screen()

    def get_action_meaning(self, action: Any) -> list[str]:
        names = self.backend.describe(self.decode(action)).split("+")
        return [name for name in names if name != "NOOP"]

    @property
    def statename(self) -> str | None:
        return f"{self.next_state.name}.state" if self.next_state.packed else None

    @statename.setter
    def statename(self, name: str) -> None:
        self.next_state = State(name.removesuffix(".state"), self.next_state.packed)

    @property
    def initial_state(self) -> bytes | None:
        return self.next_state.payload if self.next_state.packed else None

    @initial_state.setter
    def initial_state(self, payload: bytes) -> None:
        if not isinstance(payload, bytes):
            raise InputError("A wrapper's initial_state should be the bytes of a state, unzipped.")
        self.next_state = State(self.next_state.name, pack(payload))

    def load_state(self, statename: str, inttype: Any = None) -> None:
        """Start from this state at each later reset."""
        self.next_state = find_state(self._emulator.game, str(statename))
