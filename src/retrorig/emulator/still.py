"""A Genesis state's screen without its ROM. The state holds all of video memory."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from retrorig.emulator.core import Emulator
from retrorig.errors import InputError
from retrorig.games.catalog import SHIPPED, Game
from retrorig.games.integration import Integration
from retrorig.records import State

_ANY_ROM = SHIPPED / "Dojo-Genesis" / "rom.md"
# Places in a state, and their bits.
_VIDEO_MODE, _DISPLAY_ON = 0x22526, 0x40
_CPU_STOPPED, _HALTED = 0x23489, 2


@contextmanager
def romless_emulator(game: Game, integration: Integration) -> Iterator[Emulator]:
    """Open an emulator with another cartridge in it, for `draw_still`."""
    with closing(Emulator(game, _ANY_ROM, integration)) as emulator:
        yield emulator


def draw_still(emulator: Emulator, state: State) -> None:
    """Draw a frame with the 68000 halted. What a game changes in mid-frame is missing."""
    if not state.packed or len(payload := bytearray(state.payload)) <= _CPU_STOPPED:
        raise InputError(f"{state.name} is not a whole Genesis state, so it has no picture.")
    payload[_VIDEO_MODE] |= _DISPLAY_ON
    payload[_CPU_STOPPED] = _HALTED
    emulator.load(state, bytes(payload))
