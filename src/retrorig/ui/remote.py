"""A page in a browser as the display of a game."""

import time
from collections import deque

import cv2
import numpy as np

from retrorig.emulator.core import Emulator
from retrorig.errors import InputError
from retrorig.ui.channel import Channel
from retrorig.ui.commands import train_on_state
from retrorig.ui.display import Outcome, Pacer
from retrorig.ui.pads import Pads
from retrorig.ui.states import save_state

# Tiles repeat exactly, so PNG's filters would only make a frame larger, and slower to pack.
_PNG = [cv2.IMWRITE_PNG_COMPRESSION, 3, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
_SOUND_FRAMES = 3
_SILENCE_SECONDS = 2.0


class RemoteDisplay:
    """Sends frames only while few are on their way, so a slow connection drops them and never lags.

    A frame is the length of a PNG, the PNG, and then mono int16 sound.
    """

    def __init__(self, channel: Channel, frames_in_flight: int) -> None:
        self._channel = channel
        self._room = frames_in_flight
        self._sound: deque[np.ndarray] = deque(maxlen=_SOUND_FRAMES)
        self._pacer = Pacer()
        self._heard_at = time.monotonic()
        self._held: set[str] = set()
        self._held_gamepads: list[set[str]] = []
        self._pause: str | None = None
        """Why the game stands still, if it does."""
        self.keys: set[str] = set()
        self.gamepads: list[set[str]] = []

    def begin(self, emulator: Emulator | None, has_player: bool) -> None:
        self._emulator = emulator
        self._has_player = has_player
        self._heard_at = time.monotonic()
        controls = Pads(emulator.game.console).described() if emulator and has_player else []
        self._channel.send("begin", controls=controls, sound_rate=emulator and emulator.sound_rate)
        if has_player:
            self._set_pause("Ready.")

    def play_sound(self, samples: np.ndarray) -> None:
        self._sound.append(samples)

    def show(self, image: np.ndarray, rate: float) -> None:
        is_sent = self._send(image)
        self._pacer.wait(rate)
        self.keys = set(self._held)
        self.gamepads = self._held_gamepads
        while message := self._channel.receive():
            self._hear(message)
        if time.monotonic() - self._heard_at > _SILENCE_SECONDS and not self._pause:
            self._set_pause("Paused, because the connection stalled.")
        while self._pause:
            is_sent = is_sent or self._send(image)  # A state is saved from what is on the screen.
            if message := self._channel.receive(1.0):
                self._hear(message)

    def _send(self, image: np.ndarray) -> bool:
        if self._room <= 0:
            return False
        self._room -= 1
        png = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), _PNG)[1].tobytes()
        sound = b"".join(part.mean(1).astype("<i2").tobytes() for part in self._sound)
        self._sound.clear()
        self._channel.send_frame(len(png).to_bytes(4, "little") + png + sound)
        return True

    def _hear(self, message: object) -> None:
        self._heard_at = time.monotonic()
        match message:
            case {"type": "shown"}:
                self._room += 1
            case {"type": "input", "keys": list(keys), "gamepads": list(gamepads)}:
                self._held = set(map(str, keys))
                self.keys |= self._held
                self._held_gamepads = [set(str(held).split()) for held in gamepads]
                self.gamepads = self._held_gamepads
            case {"type": "pause", "paused": bool(paused)}:
                self._set_pause("Paused." if paused else None)
            case {"type": "save", "name": str(name)} if self._emulator:
                self._save(self._emulator, name)

    def _set_pause(self, why: str | None) -> None:
        if why:
            self._held = set()
            self._held_gamepads = []
            self.keys = set()
            self.gamepads = []
        self._pause = why
        self._channel.send("pause", why=why)

    def _save(self, emulator: Emulator, name: str) -> None:
        try:
            path = save_state(emulator.game, name, emulator.save(), emulator.two_players)
        except (InputError, OSError) as error:
            self._channel.send("refused", text=str(error))
        else:
            command = train_on_state(emulator.game, path)
            self._channel.send("saved", text=f"Saved the state {path.stem}.", command=command)

    def report(self, outcome: Outcome) -> None:
        replay = outcome.replay and outcome.replay.name
        self._channel.send("outcome", text=outcome.sentence, replay=replay, command=outcome.command)
        if self._has_player:
            self._set_pause(outcome.sentence)
