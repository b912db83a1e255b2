"""A window that shows a game at its true speed, with sound, and hears the keys."""

import os
import time
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from retrorig.errors import InputError, missing_extra

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
try:
    import pygame
    from pygame._sdl2 import controller
except ImportError:
    raise missing_extra("A window", "play") from None

_SOUND_CHUNK_FRAMES = 4
_MOST_LAG_SECONDS = 0.25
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


class ClosedError(Exception):
    """The person closed the window, or pressed Escape."""


class Window:
    def __init__(self, title: str, scale: int) -> None:
        with suppress(pygame.error):
            pygame.display.init()
        # With no screen SDL falls back to drawing into nothing, unless asked to.
        unseen = not pygame.display.get_init() or pygame.display.get_driver() == "offscreen"
        if unseen and not os.environ.get("SDL_VIDEODRIVER"):
            raise InputError(
                "There is no display for a window. Record with `retrorig eval --record`, and "
                "watch what `retrorig replay video` makes of it."
            )
        pygame.font.init()
        controller.init()
        pygame.display.set_caption(title)
        self._scale, self._due = scale, time.monotonic()
        self._surface: Any = None
        self._held: set[str] = set()
        self._chunks: list[np.ndarray] = []
        self._channel: Any = None
        self.keys: set[str] = set()
        """Those that were down at any moment since the frame before, so that no tap is lost."""
        self._gamepads: dict[int, Any] = {}

    def open_sound(self, rate: float) -> None:
        with suppress(pygame.error):  # Without a sound device, the game is silent.
            pygame.mixer.init(round(rate), -16, 2, allowedchanges=0)
            self._channel = pygame.mixer.Channel(0)

    def play_sound(self, samples: np.ndarray) -> None:
        if self._channel:
            self._chunks.append(samples)
            if len(self._chunks) >= _SOUND_CHUNK_FRAMES:
                self._channel.queue(pygame.mixer.Sound(np.concatenate(self._chunks).tobytes()))
                self._chunks.clear()

    def show(self, image: np.ndarray, rate: float) -> set[str]:
        """Draw, and wait for the next frame's time. The keys that were newly pressed."""
        size = (image.shape[1] * self._scale, image.shape[0] * self._scale)
        if self._surface is None or self._surface.get_size() != size:
            self._surface = pygame.display.set_mode(size)
        picture = pygame.image.frombytes(image.tobytes(), image.shape[1::-1], "RGB")
        pygame.transform.scale(picture.convert(), size, self._surface)
        pygame.display.flip()
        self._due = max(self._due + 1 / rate, time.monotonic() - _MOST_LAG_SECONDS)
        time.sleep(max(0.0, self._due - time.monotonic()))
        events = [self._hear(event) for event in pygame.event.get()]
        pressed = {pygame.key.name(e.key) for e in events if e.type == pygame.KEYDOWN}
        if "escape" in pressed:
            raise ClosedError
        self.keys = self._held | pressed
        return pressed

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
        """What is held on each, in SDL's names. The left stick counts as the cross."""
        found = []
        for gamepad in self._gamepads.values():
            x, y = map(
                gamepad.get_axis, (pygame.CONTROLLER_AXIS_LEFTX, pygame.CONTROLLER_AXIS_LEFTY)
            )
            pulls = {"DPAD_UP": -y, "DPAD_DOWN": y, "DPAD_LEFT": -x, "DPAD_RIGHT": x}
            held = {name for name in _BUTTONS if gamepad.get_button(_BUTTONS[name])}
            found.append(held | {name for name, pull in pulls.items() if pull > _DEAD_ZONE})
        return found

    def ask(self, question: str) -> str:
        """A line typed over the paused picture; empty if Escape cancels it."""
        font, text = pygame.font.Font(None, 12 * self._scale), ""
        while True:
            self._surface.fill("black", (0, 0, self._surface.get_width(), 22 * self._scale))
            lines = font.render(f"{question}\n{text}_", True, "white")
            self._surface.blit(lines, (2 * self._scale, 2 * self._scale))
            pygame.display.flip()
            event = self._hear(pygame.event.wait(100))
            key = pygame.key.name(event.key) if event.type == pygame.KEYDOWN else None
            if key in ("return", "enter", "escape"):
                self._held.clear()  # Or the game would see Enter as START.
                self.keys, self._due = set(), time.monotonic()
                return "" if key == "escape" else text.strip()
            if key == "backspace":
                text = text[:-1]
            elif event.type == pygame.TEXTINPUT:
                text = (text + event.text)[:60]

    def close(self) -> None:
        controller.quit()  # pygame.quit leaves it thinking that it still runs.
        pygame.quit()
