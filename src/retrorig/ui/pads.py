"""A keyboard and gamepads as the console's pads."""

from collections.abc import Collection

from retrorig.games.consoles import Console

_STICK = ("UP", "DOWN", "LEFT", "RIGHT")
_FACES = ("BUTTON", "I", "II", "A", "B", "C", "X", "Y", "Z", "L", "R")
_FACE_KEYS = "zxcasd"
_SYSTEM_KEYS = {"START": "return", "RUN": "return", "RESET": "return"}
_SYSTEM_KEYS |= {"SELECT": "tab", "MODE": "tab"}
# In SDL's names, which follow a button's place on any make of pad.
_FACE_BUTTONS = ("A", "B", "RIGHTSHOULDER", "X", "Y", "LEFTSHOULDER")
_SYSTEM_BUTTONS = {"tab": "BACK", "return": "START"}


class Pads:
    def __init__(self, console: Console) -> None:
        faces = [name for name in _FACES if name in console.buttons]
        system = {name: key for name, key in _SYSTEM_KEYS.items() if name in console.buttons}
        self.keys = dict(zip(faces, _FACE_KEYS, strict=False)) | system
        """The key for each button. The arrows are the stick."""
        self._gamepad = dict(zip(faces, _FACE_BUTTONS, strict=False))
        self._gamepad |= {name: _SYSTEM_BUTTONS[key] for name, key in system.items()}
        self._gamepad |= {name: f"DPAD_{name}" for name in _STICK}
        self._masks = {name: console.mask(name) for name in (*_STICK, *self.keys)}

    def described(self) -> list[tuple[str, str, str]]:
        """Return each of the console's buttons with its key and its gamepad button."""
        keys = {name: name.lower() for name in _STICK} | self.keys
        return [(name, key, self._gamepad[name]) for name, key in keys.items()]

    def from_keys(self, held: Collection[str]) -> int:
        keys = self.keys | {name: name.lower() for name in _STICK}
        return sum(self._masks[name] for name, key in keys.items() if key in held)

    def from_gamepad(self, held: Collection[str]) -> int:
        return sum(self._masks[name] for name, button in self._gamepad.items() if button in held)
