"""A strip under the picture, with the pads and the agent's latest decision."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from retrorig.emulator.input_log import split_pads
from retrorig.replays.bk2 import Replay

_ROW = 18  # All sizes are in the game's pixels.
_STICK = {"UP": (1, 0), "LEFT": (0, 1), "RIGHT": (2, 1), "DOWN": (1, 2)}
_BACK, _IDLE, _PRESSED, _TEXT = "#14141c", "#4a4a5a", "#ffd23c", "#f0f0f0"


class Overlay:
    def __init__(self, replay: Replay, scale: int) -> None:
        self._buttons = replay.console.buttons
        self._players = replay.players
        self._scale = scale
        self._decisions = replay.notes.get("decisions", {})
        self._font = ImageFont.load_default(9 * scale)
        self._caption = ""

    def follow(self, played: int) -> None:
        """Follow the replay's decisions. Call this on every frame, shown or not."""
        if decision := self._decisions.get(played - 1):
            action, value = decision
            self._caption = ("" if value is None else f"value {value:+.2f}   ") + action[:60]

    def under(self, picture: np.ndarray, pads: int) -> np.ndarray:
        scale, rows = self._scale, self._players + bool(self._decisions)
        strip = Image.new("RGB", (picture.shape[1], rows * _ROW * scale), _BACK)
        draw = ImageDraw.Draw(strip)
        for player, mask in enumerate(split_pads(pads)[: self._players]):
            self._pad(draw, player * _ROW, mask)
        middle = (4 * scale, (self._players + 0.5) * _ROW * scale)
        draw.text(middle, self._caption, _TEXT, self._font, "lm")
        return np.concatenate([picture, np.asarray(strip)])

    def _pad(self, draw: ImageDraw.ImageDraw, top: int, mask: int) -> None:
        scale, left = self._scale, 26
        named = [(name, mask >> bit & 1) for bit, name in enumerate(self._buttons) if name]
        for name, pressed in sorted(named, key=lambda button: (len(button[0]), button[0])):
            if name in _STICK:
                x, y, width, height = 4 + 5 * _STICK[name][0], top + 2 + 5 * _STICK[name][1], 5, 5
            else:
                x, y, width, height = left, top + 3, 7 + 6 * len(name), 13
                left += width + 2
            box = (x * scale, y * scale, (x + width) * scale - 1, (y + height) * scale - 1)
            draw.rounded_rectangle(box, scale, _PRESSED if pressed else _IDLE)
            if name not in _STICK:
                centre = ((x + width / 2) * scale, (y + height / 2) * scale)
                draw.text(centre, name, _BACK if pressed else _TEXT, self._font, "mm")
