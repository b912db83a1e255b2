"""A window that shows a game at its true speed, with sound, and hears the keys."""

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from retrorig.emulator.core import Emulator
from retrorig.errors import InputError, missing_extra
from retrorig.ui.display import ClosedError, Outcome, Pacer
from retrorig.ui.pads import Pads
from retrorig.ui.states import MOST_LETTERS, save_state

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
try:
    import pygame
    from pygame._sdl2 import controller
except ImportError:
    raise missing_extra("A window", "play") from None

_SOUND_CHUNK_FRAMES = 4
_DEAD_ZONE = 2**14
_BUTTONS = {
    name: getattr(pygame, f"CONTROLLER_BUTTON_{name}")
    for name in (
        "A",
        "B",
        "X",
        "Y",
        "LEFTSHOULDER",
        "RIGHTSHOULDER",
        "BACK",
        "START",
        "DPAD_UP",
        "DPAD_DOWN",
        "DPAD_LEFT",
        "DPAD_RIGHT",
    )
}


class Window:
    """A display whose words go to `say`."""

    def __init__(self, title: str, scale: int, say: Callable[[str], None] = print) -> None:
        with suppress(pygame.error):
            pygame.display.init()
        # With no screen SDL falls back to drawing into nothing, unless asked to.
        unseen = not pygame.display.get_init() or pygame.display.get_driver() == "offscreen"
        if unseen and not os.environ.get("SDL_VIDEODRIVER"):
            raise InputError("There is no display for a window.")
        pygame.font.init()
        controller.init()
        pygame.display.set_caption(title)
        self._scale = scale
        self._say = say
        self._pacer = Pacer()
        self._emulator: Emulator | None = None
        self._surface: Any = None
        self._held: set[str] = set()
        self._chunks: list[np.ndarray] = []
        self._channel: Any = None
        self.keys: set[str] = set()
        self._gamepads: dict[int, Any] = {}

    def begin(self, emulator: Emulator | None, has_player: bool) -> None:
        self._emulator = emulator
        if not emulator:
            return
        with suppress(pygame.error):  # Without a sound device, the game is silent.
            pygame.mixer.init(round(emulator.sound_rate), -16, 2, allowedchanges=0)
            self._channel = pygame.mixer.Channel(0)
        keys = [f"{button}: {key}" for button, key in Pads(emulator.game.console).keys.items()]
        keys = ["move: arrows", *keys] if has_player else []
        self._say("   ".join([*keys, "save a state: F2", "quit: Escape"]))

    def report(self, outcome: Outcome) -> None:
        self._say(outcome.sentence + (f" Wrote {outcome.replay}" if outcome.replay else ""))
        if outcome.command:
            self._say(f"  learn from it: {outcome.command}")

    def play_sound(self, samples: np.ndarray) -> None:
        if self._channel:
            self._chunks.append(samples)
            if len(self._chunks) >= _SOUND_CHUNK_FRAMES:
                self._channel.queue(pygame.mixer.Sound(np.concatenate(self._chunks).tobytes()))
                self._chunks.clear()

    def show(self, image: np.ndarray, rate: float) -> None:
        size = (image.shape[1] * self._scale, image.shape[0] * self._scale)
        if self._surface is None or self._surface.get_size() != size:
            self._surface = pygame.display.set_mode(size)
        picture = pygame.image.frombytes(image.tobytes(), image.shape[1::-1], "RGB")
        pygame.transform.scale(picture.convert(), size, self._surface)
        pygame.display.flip()
        self._pacer.wait(rate)
        events = [self._hear(event) for event in pygame.event.get()]
        pressed = {pygame.key.name(e.key) for e in events if e.type == pygame.KEYDOWN}
        if "escape" in pressed:
            raise ClosedError
        self.keys = self._held | pressed
        if "f2" in pressed and self._emulator:
            self._save_state(self._emulator)

    def _save_state(self, emulator: Emulator) -> None:
        question = "Name the state, then Enter:"
        while name := self._ask(question):
            try:
                path = save_state(emulator.game, name, emulator.save(), emulator.two_players)
                self._say(f"Wrote {path}")
                return
            except InputError as refusal:
                question = str(refusal)

    def _hear(self, event: Any) -> Any:
        if event.type == pygame.QUIT:
            raise ClosedError
        if event.type == pygame.KEYDOWN:
            self._held.add(pygame.key.name(event.key))
        elif event.type == pygame.KEYUP:
            self._held.discard(pygame.key.name(event.key))
        elif event.type == pygame.JOYDEVICEADDED:
            self._open_gamepad(event.device_index)
        elif event.type == pygame.JOYDEVICEREMOVED:
            self._gamepads.pop(event.instance_id, None)
        return event

    def _open_gamepad(self, index: int) -> None:
        joystick = pygame.Joystick(index)
        if controller.is_controller(index):
            self._gamepads[joystick.get_instance_id()] = controller.Controller(index)
        else:
            warnings.warn(
                f"SDL does not know the layout of {joystick.get_name()}. Put a mapping for it in "
                "the environment variable SDL_GAMECONTROLLERCONFIG.",
                stacklevel=1,
            )

    @property
    def gamepads(self) -> list[set[str]]:
        found = []
        for gamepad in self._gamepads.values():
            x, y = map(
                gamepad.get_axis, (pygame.CONTROLLER_AXIS_LEFTX, pygame.CONTROLLER_AXIS_LEFTY)
            )
            pulls = {"DPAD_UP": -y, "DPAD_DOWN": y, "DPAD_LEFT": -x, "DPAD_RIGHT": x}
            held = {name for name in _BUTTONS if gamepad.get_button(_BUTTONS[name])}
            found.append(held | {name for name, pull in pulls.items() if pull > _DEAD_ZONE})
        return found

    def _ask(self, question: str) -> str:
        """Return a line typed over the paused picture, or nothing if Escape cancels it."""
        font = pygame.font.Font(None, 12 * self._scale)
        text = ""
        while True:
            self._surface.fill("black", (0, 0, self._surface.get_width(), 22 * self._scale))
            lines = font.render(f"{question}\n{text}_", True, "white")
            self._surface.blit(lines, (2 * self._scale, 2 * self._scale))
            pygame.display.flip()
            event = self._hear(pygame.event.wait(100))
            key = pygame.key.name(event.key) if event.type == pygame.KEYDOWN else None
            if key in ("return", "enter", "escape"):
                self._held.clear()  # Or the game would see Enter as START.
                self.keys = set()
                return "" if key == "escape" else text.strip()
            if key == "backspace":
                text = text[:-1]
            elif event.type == pygame.TEXTINPUT:
                text = (text + event.text)[:MOST_LETTERS]

    def close(self) -> None:
        controller.quit()  # pygame.quit leaves it thinking that it still runs.
        pygame.quit()
