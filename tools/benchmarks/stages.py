"""Another game's stages behind Dojo's fighters, as a stand-in for that game's pictures.

Each episode has a stage of its own, which scrolls with the fighters and has parts that move. The
opponent gets new colours, and both get a new brightness. A third of the episodes have two props,
which are among the sprites.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import gymnasium
import numpy as np

from retrorig.emulator.fast.native import GROUND, silhouettes
from retrorig.emulator.still import draw_still, romless_emulator
from retrorig.games.catalog import find_game
from retrorig.games.reading import read_integration
from retrorig.games.states import pack, read_state
from retrorig.records import State

FOLDER = "RETRORIG_STAGES"
"""The environment variable that tells workers where the pictures are."""
WIDTH, FLOOR_ROW, CENTRE_X, REACH = 256, 176, 256, 192
_SPRITE_TABLE = slice(0x12025, 0x12425)  # In a state.
_MOVING_PARTS, _PART_SIZE = 8, (40, 24)
_PROP_X, _PROP_WIDTH, _PROP_FOOT = 130, 28, 196


def draw_stages(paths: Sequence[Path]) -> np.ndarray:
    """RGB (stages, 224, 256, 3): the states' screens without their sprites."""
    game, pictures = find_game("Dojo-Genesis"), []
    with romless_emulator(game, read_integration(game)) as emulator:
        for path in paths:
            payload = bytearray(read_state(path).payload)
            payload[_SPRITE_TABLE] = bytes(len(payload[_SPRITE_TABLE]))
            draw_still(emulator, State(path.name, pack(bytes(payload))))
            if not emulator.screen().any():
                raise SystemExit(f"{path} draws no picture. Leave it out.")
            pictures.append(emulator.screen().copy())
    return np.array(pictures)


def packed(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR565).view(np.uint16)[..., 0]


class Stages(gymnasium.Wrapper):
    """It replaces the machine's screen, so every setting for pictures applies as usual."""

    def __init__(self, env: gymnasium.Env, pictures: np.ndarray) -> None:
        super().__init__(env)
        self._backend = backend = env.unwrapped.backend
        self._stages = [np.pad(packed(p), ((0, 0), (REACH, REACH)), "reflect") for p in pictures]
        self._with_stage = backend.layers == "all"
        backend.emulator.go_native(["sprites"])
        backend.screen = self._screen
        self._choose_stage()  # The game may be drawn before this wrapper's first reset.

    def reset(self, **options: Any) -> tuple:
        self._choose_stage()
        return self.env.reset(**options)

    def _choose_stage(self) -> None:
        self._rng = rng = np.random.default_rng(np.random.randint(2**31))
        self._stage, self._colours = self._stages[rng.integers(len(self._stages))], None
        corners = rng.integers(
            (48, 8), (FLOOR_ROW - 40, WIDTH + 2 * REACH - 32), (_MOVING_PARTS, 2)
        )
        self._parts = np.column_stack([corners, rng.integers(10, 30, _MOVING_PARTS)]).tolist()
        left, top = rng.integers(REACH, REACH + WIDTH - _PROP_WIDTH), rng.integers(100, 160)
        self._prop = self._stage[top:_PROP_FOOT, left : left + _PROP_WIDTH]
        self._props_at = (-_PROP_X, _PROP_X) if rng.random() < 1 / 3 else ()

    def _screen(self, layers: str | None = None) -> np.ndarray:
        sprites = self._backend.emulator.picture("sprites").view(np.uint16)[..., 0]
        if self._colours is None:
            self._colours = self._new_colours(sprites)
        middle = sum(self._backend._rules.ram.x.read(self._backend.emulator.read)) // 2 - CENTRE_X
        picture = self._backdrop(middle) if self._with_stage else np.full_like(sprites, GROUND)
        for x in self._props_at:
            left = (WIDTH - _PROP_WIDTH) // 2 + x - middle
            if len(shown := range(max(0, left), min(WIDTH, left + _PROP_WIDTH))):
                part = self._prop[:, shown.start - left : shown.stop - left]
                picture[_PROP_FOOT - len(part) : _PROP_FOOT, shown.start : shown.stop] = part
        where = sprites != GROUND
        picture[where] = self._colours[sprites[where]]
        shown = picture[..., None].view(np.uint8)
        return silhouettes(shown) if self._backend.layers == "silhouettes" else shown

    def _new_colours(self, sprites: np.ndarray) -> np.ndarray:
        """A table from packed colours to others. The opponent's are those of the right half."""
        every = np.arange(2**16, dtype=np.uint16).reshape(256, 256, 1).view(np.uint8)
        rgb = cv2.cvtColor(every, cv2.COLOR_BGR5652RGB).reshape(-1, 3).astype(np.float32)
        theirs = np.setdiff1d(sprites[:, WIDTH // 2 :], sprites[:, : WIDTH // 2])
        rgb[theirs] = self._rng.integers(256, size=(len(theirs), 3))
        rgb = np.minimum(rgb * self._rng.uniform(0.7, 1.1), 255).astype(np.uint8)
        return packed(rgb[None])[0]

    def _backdrop(self, middle: int) -> np.ndarray:
        emulator, stage = self._backend.emulator, self._stage
        wall, floor = (REACH + int(min(REACH, max(-REACH, middle * pace))) for pace in (0.75, 1.25))
        picture = stage[:, wall : wall + WIDTH].copy()
        picture[FLOOR_ROW:] = stage[FLOOR_ROW:, floor : floor + WIDTH]
        height, width = _PART_SIZE
        for top, left, period in self._parts:
            if len(emulator.input_log.pads) // period % 2 and 0 <= left - wall <= WIDTH - width:
                moved = stage[top + 5 : top + 5 + height, left + 4 : left + 4 + width]
                picture[top : top + height, left - wall : left - wall + width] = moved
        return picture


def trained_on(env: gymnasium.Env) -> Stages:
    return Stages(env, np.load(Path(os.environ[FOLDER], "trained_on.npy")))


def held_out(env: gymnasium.Env) -> Stages:
    return Stages(env, np.load(Path(os.environ[FOLDER], "held_out.npy")))
