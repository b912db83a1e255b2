"""Finding what is in front of the background, without the native library."""

from collections.abc import Iterator
from statistics import mode

import cv2
import numpy as np

from retrorig.emulator.fast.native import GROUND

_SAMPLED = slice(10, None, 20)
# Places in a state.
_VIDEO_RAM, _COLOURS, _REGISTERS = 0x12425, 0x22425, 0x22525
_WIDE, _SHADOWS = 0x01, 0x08  # Bits of register 12.
_FIRST_SHADOW = 0x3E  # With shadows on, this colour and the next only shade what is behind.
_ORIGIN = 128
_CANVAS = 512 + 32
_MOST_SPRITES = 80
_NIBBLES = np.array([12, 8, 4, 0], np.uint16)


def unlike_the_ground(screen: np.ndarray) -> np.ndarray:
    """Return an RGB picture that is black where the screen has its commonest colour, else white."""
    sampled = map(bytes, screen[_SAMPLED, _SAMPLED].reshape(-1, 3))
    ground = tuple(mode(sampled))
    is_ground = cv2.inRange(screen, ground, ground)
    return cv2.cvtColor(cv2.bitwise_not(is_ground), cv2.COLOR_GRAY2RGB)


def draw_sprites(state: bytes) -> np.ndarray:
    """Return a Genesis state's sprites as RGB565 (height, width, 2), the screen at the top left.

    It shows sprites that the console leaves out of a crowded line, and one that a game moves while
    the screen is drawn is a frame ahead.
    """
    words = np.frombuffer(state, "<u2", 0x8000, _VIDEO_RAM)
    registers = state[_REGISTERS : _REGISTERS + 24]
    table = (registers[5] & (0x7E if registers[12] & _WIDE else 0x7F)) << 8
    palette = _palette(np.frombuffer(state, "<u2", 64, _COLOURS))
    shown = np.arange(64) % 16 > 0
    if registers[12] & _SHADOWS:
        shown[_FIRST_SHADOW:] = False
    canvas = np.full((_CANVAS, _CANVAS), GROUND, np.uint16)
    for y, size, look, x in reversed(list(_listed(words, table))):  # The first is in front.
        colours = _colours(words, size, look)
        place = canvas[y & 0x1FF :, x & 0x1FF :][: len(colours), : colours.shape[1]]
        np.copyto(place, palette[colours], where=shown[colours])
    return canvas[_ORIGIN:, _ORIGIN:, None].view(np.uint8)


def _listed(words: np.ndarray, table: int) -> Iterator[list[int]]:
    """Yield each sprite's four words. The second links to the next sprite."""
    link = 0
    for _ in range(_MOST_SPRITES):
        sprite = words.take(table + 4 * link + np.arange(4), mode="wrap").tolist()
        yield sprite
        if not 0 < (link := sprite[1] & 0x7F) < _MOST_SPRITES:
            return


def _colours(words: np.ndarray, size: int, look: int) -> np.ndarray:
    """Return a sprite's pixels as places in the palette. Its tiles run down, and then across."""
    across, down = (size >> 10 & 3) + 1, (size >> 8 & 3) + 1
    tiles = words.take(16 * (look & 0x7FF) + np.arange(16 * across * down), mode="wrap")
    pixels = np.hstack(list((tiles[:, None] >> _NIBBLES & 15).reshape(across, 8 * down, 8)))
    return pixels[:: -1 if look & 0x1000 else 1, :: -1 if look & 0x800 else 1] + (look >> 9 & 0x30)


def _palette(colours: np.ndarray) -> np.ndarray:
    """Widen three bits each of blue, green and red to RGB565, as the core does."""
    red, green, blue = colours & 7, colours >> 3 & 7, colours >> 6 & 7
    return (red << 2 | red >> 2) << 11 | (green << 3 | green >> 1) << 5 | blue << 2 | blue >> 2
