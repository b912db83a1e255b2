"""The emulator core, driven directly."""

import gc
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import stable_retro

from retrorig.errors import InputError, RetrorigError
from retrorig.games.catalog import Game
from retrorig.games.states import State


@cache
def _buttons(mask: int) -> np.ndarray:
    return np.array([mask >> bit & 1 for bit in range(16)], np.uint8)


class Emulator:
    """One console with one game in it. A process can hold only one at a time."""

    def __init__(
        self,
        game: Game,
        rom: Path,
        scenario: str = "scenario",
        on_frame: Callable[[], None] = lambda: None,
    ) -> None:
        self.game = game
        self.scenario_file = scenario.removesuffix(".json") + ".json"
        data_path, scenario_path = game.file("data.json"), game.file(self.scenario_file)
        if scenario_path is None:
            raise InputError(
                f"{game.name} has no {self.scenario_file}. Add one that defines its reward."
            )
        game.json("data.json"), game.json(self.scenario_file)  # These say where a file is bad.
        self._on_frame = on_frame
        gc.collect()  # An emulator that is merely unreferenced still holds the core.
        try:
            self._core = stable_retro.RetroEmulator(str(rom))
        except RuntimeError as error:
            if "multiple emulator" not in str(error):
                raise InputError(f"The emulator cannot load {rom}: {error}.") from None
            raise RetrorigError(
                "This process already holds an emulator, and the core allows one. Close the "
                "other environment first, or use a WorkerPool, whose workers hold their own."
            ) from None
        self.data: Any = stable_retro.data.GameData()
        self._core.configure_data(self.data)
        self._core.step()
        self._power_on = zlib.compress(self._core.get_state(), 1)
        if not self.data.load(str(data_path), str(scenario_path)):
            self.close()
            raise InputError(f"stable-retro cannot load {data_path} with {scenario_path}.")

    def load(self, state: State, payload: bytes | None = None) -> None:
        """Restore a state, or a changed `payload` of it, and run one idle frame as reset does."""
        payload = payload or (state.payload if state.packed else zlib.decompress(self._power_on))
        if not self._core.set_state(payload):
            raise InputError(
                f"The {self.game.console.name} core rejects the state {state.path or state.name}: "
                "it is cut short, or from another console or emulator. Use a state that "
                f"stable-retro or retrorig saved from {self.game.name}."
            )
        self.press(0, 0)
        self.press(0, 1)
        self.step()

    def press(self, mask: int, player: int = 0) -> None:
        """Hold these buttons from now on."""
        self._core.set_button_mask(_buttons(mask), player)

    def step(self) -> None:
        self._core.step()
        self._on_frame()

    def screen(self) -> np.ndarray:
        """RGB (height, width, 3), cropped as the scenario says, and upright."""
        image = self._core.get_screen()
        x, y, width, height = self.data.crop_info(0)
        image = image[y : y + height if height else None, x : x + width if width else None]
        turns = self._core.get_rotation() % 4
        return np.ascontiguousarray(np.rot90(image, turns)) if turns else image

    def save(self) -> bytes:
        return self._core.get_state()

    def read(self, address: int, kind: str) -> int:
        try:
            return self.data.memory.extract(address, kind)
        except (IndexError, KeyError, ValueError):
            raise InputError(
                f"The address {address:#x} in {self.game.name}'s profile is outside its RAM."
            ) from None

    def variables(self) -> dict[str, Any]:
        return self.data.lookup_all()

    def ram(self) -> bytes:
        blocks = self.data.memory.blocks
        return b"".join(blocks[offset] for offset in sorted(blocks))

    def close(self) -> None:
        self._core = self.data = None
