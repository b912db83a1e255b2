"""A keyboard and gamepads as the console's pads."""

from collections.abc import Collection
from typing import Any

from retrorig.games.consoles import Console

_STICK = ("UP", "DOWN", "LEFT", "RIGHT")
_FACES = ("BUTTON", "I", "II", "A", "B", "C", "X", "Y", "Z", "L", "R")
_FACE_KEYS = "zxcasd"
_SYSTEM_KEYS = {"START": "return", "RUN": "return", "RESET": "return"}
_SYSTEM_KEYS |= {"SELECT": "tab", "MODE": "tab"}
# The numbers that SDL gives an Xbox pad's A, B, right bumper, X, Y, left bumper; Back and Start.
_FACE_NUMBERS = (0, 1, 5, 2, 3, 4)
_SYSTEM_NUMBERS = {"tab": 6, "return": 7}
_DEAD_ZONE = 0.5


class Pads:
    def __init__(self, console: Console) -> None:
        faces = [name for name in _FACES if name in console.buttons]
        system = {name: key for name, key in _SYSTEM_KEYS.items() if name in console.buttons}
        self.keys = dict(zip(faces, _FACE_KEYS, strict=False)) | system
        """The key for each button. The arrows are the stick."""
        self._numbers = dict(zip(faces, _FACE_NUMBERS, strict=False))
        self._numbers |= {name: _SYSTEM_NUMBERS[key] for name, key in system.items()}
        self._masks = {name: console.mask(name) for name in (*_STICK, *self.keys)}

    def from_keys(self, held: Collection[str]) -> int:
        keys = self.keys | {name: name.lower() for name in _STICK}
        return sum(self._masks[name] for name, key in keys.items() if key in held)

    def from_gamepad(self, gamepad: Any) -> int:
        x, y = (gamepad.get_axis(n) if n < gamepad.get_numaxes() else 0 for n in (0, 1))
        hat_x, hat_y = gamepad.get_hat(0) if gamepad.get_numhats() else (0, 0)
        x, y = hat_x or x, -hat_y or y
        held = [
            name for name, pull in zip(_STICK, (-y, y, -x, x), strict=True) if pull > _DEAD_ZONE
        ]
        count = gamepad.get_numbuttons()
        held += [name for name, n in self._numbers.items() if n < count and gamepad.get_button(n)]
        return sum(self._masks[name] for name in held)
