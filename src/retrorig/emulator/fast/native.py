"""Loading the library that is built from this folder's C, where it is known to fit the core."""

import ctypes
import os
from functools import cache
from pathlib import Path

import numpy as np
import stable_retro

from retrorig.games.consoles import Console, missing_core

CONSOLE = "Genesis"
LIBRARY = Path(__file__).with_name("genesis.so")
WHOLE, SPRITES = 1, 2
LAYERS = {"all": WHOLE, "sprites": SPRITES, "silhouettes": SPRITES}
GROUND = 0xFFFF
"""What is behind the sprites when they are drawn alone, as in layer.c."""
BUILD_ID = "d897ef5ad8042b94bbfd52b779550ebed53387f4"
"""The id of the core that symbols.h describes. It stands near the start of the file."""


def core_path() -> Path:
    return Path(stable_retro.get_core_path(CONSOLE))


def obstacle(console: Console) -> str | None:
    """Return why no game of this console can have fast frames here, if none can."""
    if console.name != CONSOLE:
        return f"only the {CONSOLE} has them"
    if not core_path().is_file():
        raise missing_core(core_path())
    with core_path().open("rb") as core:
        if bytes.fromhex(BUILD_ID) not in core.read(4096):
            return "they need stable-retro 1.0.1's wheel for Linux x86-64. Install that one"
    try:
        library()
    except OSError:
        return "retrorig was installed without a C compiler. Install one, and then retrorig again"
    return None


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.PyDLL(str(LIBRARY))
    loaded.bitmap_pixels.restype = loaded.layer_pixels.restype = ctypes.POINTER(ctypes.c_uint8)
    loaded.brighten.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int)
    return loaded


def attach() -> dict[int, np.ndarray]:
    """Attach to the loaded core, and return its two RGB565 bitmaps. The screen is at top left."""
    loaded = library()
    loaded.attach(os.fsencode(core_path()))
    return {
        WHOLE: np.ctypeslib.as_array(loaded.bitmap_pixels(), (576, 720, 2)),
        SPRITES: np.ctypeslib.as_array(loaded.layer_pixels(), (240, 320, 2)),
    }


def silhouettes(sprites: np.ndarray) -> np.ndarray:
    """Return an RGB565 picture of sprites with each of them white, on black."""
    return np.multiply(sprites.view(np.uint16) != GROUND, 0xFFFF, dtype=np.uint16).view(np.uint8)


def brighten(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Give an RGB565 picture, in place, the greater of its own and another's colours."""
    library().brighten(picture.ctypes.data, other.ctypes.data, picture.size // 2)
    return picture
