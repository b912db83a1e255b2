"""What an emulator notes of an episode, so that it can be played again."""

from array import array
from dataclasses import dataclass, field

from retrorig.games.consoles import PAD_BITS

PLAYERS = 2
WORD = ">u4"


def split_pads(pads: int) -> tuple[int, int]:
    """Split the integer that holds both pads. The first is in its low bits."""
    return pads & (1 << PAD_BITS) - 1, pads >> PAD_BITS


@dataclass
class InputLog:
    """Holds an episode as its start state and its inputs."""

    payload: bytes
    pads: array = field(default_factory=lambda: array("I"))
    checksums: dict[int, int] = field(default_factory=dict)
    """The checksums of RAM, by the number of frames played."""
    writes: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    """What scripts and wrappers put into RAM after that many frames: addresses and WORDs."""
