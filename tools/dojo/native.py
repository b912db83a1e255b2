"""Dojo's rules compiled for this computer, as a stand-in for the emulator that draws nothing."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from retrorig.games.catalog import Game
from retrorig.games.reading import read_integration
from retrorig.records import State

RULES = Path(__file__).parent / "rules"
COMPILER = os.environ.get("CC", "cc")
RAM_OFFSET, RAM_BYTES = 16, 0x10000
"""Where a state's payload has the work RAM, whose words it keeps in little-endian order."""


def compile_rules() -> ctypes.CDLL:
    """Each call gives a library with a RAM of its own."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "rules.so")
        flags = ["-O1", "-fno-strict-aliasing", "-shared", "-fPIC"]
        subprocess.run([COMPILER, *flags, *sorted(RULES.glob("*.c")), "-o", library], check=True)
        return ctypes.CDLL(str(library))


class NativeDojo:
    """Has what a FightBackend needs of an Emulator, as long as it observes nothing."""

    is_native = False

    def __init__(self, game: Game) -> None:
        self.game, self.integration, self.input_log = game, read_integration(game), None
        self._library = compile_rules()
        self._ram = memoryview((ctypes.c_uint8 * RAM_BYTES).in_dll(self._library, "work_ram"))
        self._ram = self._ram.cast("B")
        self._words = {">u2": self._ram.cast("H"), ">i2": self._ram.cast("h")}
        self._pads = [0, 0]

    def load(self, state: State, payload: bytes | None = None) -> None:
        self._ram[:] = (payload or state.payload)[RAM_OFFSET : RAM_OFFSET + RAM_BYTES]
        self._pads = [0, 0]
        self.step()

    def control(self, mask: int, player: int = 0) -> None:
        self._pads[player] = mask

    def step(self, draw: bool = True) -> None:
        self._library.game_tick(*self._pads)

    def read(self, address: int, kind: str) -> int:
        address &= RAM_BYTES - 1
        return self._ram[address ^ 1] if kind == "|u1" else self._words[kind][address >> 1]

    def ram(self) -> bytes:
        return bytes(self._ram)

    def variables(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        """There is no core to give back."""
