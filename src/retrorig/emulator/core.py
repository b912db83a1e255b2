"""The emulator core, driven directly."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import stable_retro

from retrorig.emulator.fast import native
from retrorig.emulator.fast.frames import FastFrames
from retrorig.emulator.input_log import PLAYERS, WORD, InputLog, split_pads
from retrorig.emulator.loading import load_integration, open_core, unnamed_file
from retrorig.emulator.sprites import draw_sprites, unlike_the_ground
from retrorig.errors import InputError, RetrorigError
from retrorig.games.catalog import Game
from retrorig.games.consoles import PAD_BITS
from retrorig.games.integration import Integration
from retrorig.records import State

_CHECKSUM_EVERY_FRAMES = 300


@cache
def _buttons(mask: int) -> np.ndarray:
    return np.array([mask >> bit & 1 for bit in range(PAD_BITS)], np.uint8)


@dataclass(frozen=True)
class Snapshot:
    """A moment of an emulator. It lasts only within that emulator, and holds nothing of Lua's."""

    restore_core: Callable[[], object]
    input_log: InputLog
    masks: tuple[int, ...]
    is_fast: bool


class Emulator:
    """Runs one game on one console. A process can hold only one at a time."""

    def __init__(
        self,
        game: Game,
        rom: Path,
        integration: Integration,
        on_frame: Callable[[], object] = lambda: None,
    ) -> None:
        self.game = game
        self.rom = rom
        self.integration = integration
        self.input_log = InputLog(b"")
        self.frames_played = 0
        self._masks = [0] * PLAYERS
        self.by_hand: dict[int, int] = {}
        """The pads that people hold, by player. They override `press`."""
        self.cheating = self.lent = False
        self._started_with_two = False
        self.forced: InputLog | None = None
        """A recording whose pads and writes override all else."""
        self._wiring: dict[int, int] = {}
        self._controls = [0] * PLAYERS
        self._after_frame: bytes | None = None
        """RAM as the game left it, while anything else may write there."""
        self._bitmaps: dict[int, np.ndarray] = {}
        self._pictures = native.WHOLE
        self._fast_frames: FastFrames | None = None
        self._fast: FastFrames | None = None
        """The fast frames, while they are in use."""
        self._on_frame = on_frame
        self._script = unnamed_file(self.integration.script or "")
        self.core = open_core(rom)
        self.data: Any = stable_retro.data.GameData()
        self.core.configure_data(self.data)
        self.core.step()
        self._power_on = zlib.compress(self.core.get_state(), 1)
        try:
            load_integration(self.data, integration, self._script, game.console)
            self._memory = self.data.memory
            self._after_frame = self.ram() if integration.script else None
        except BaseException:
            self.close()
            raise

    def go_native(self, layers: Iterable[str] = ("all",), fast: bool = True) -> bool:
        """Draw these layers, and from the next load on go `fast`. Returns whether it will.

        The core must be the checked one.
        """
        self._bitmaps = native.attach()
        self._pictures = sum({native.LAYERS[name] for name in layers})
        fast = fast and bool(native.library().cartridge_is_ordinary())
        self._fast_frames = FastFrames() if fast else None
        return fast

    def stop_fast_frames(self) -> None:
        """Run whole frames until the next load. The sound chips catch up by the input log."""
        fast = self._fast
        self._fast = None
        if not (fast and self.input_log.pads):
            return

        def rewind() -> int:
            self.core.set_state(self.input_log.payload)  # This resets the mixer too.
            return fast.rewind()

        self._retake(rewind, lambda _: self._full_frame())

    def _draw_last(self, picture: int) -> None:
        if self._fast and not self._fast.draw_last(self._retake, len(self.input_log.pads), picture):
            self.stop_fast_frames()

    def reset_scenario(self) -> None:
        """Reset the scenario, which runs its scripts afresh."""
        self._script.seek(0)  # On macOS, the core's reads move this file's position.
        self.data.reset()

    def load(self, state: State, payload: bytes | None = None) -> None:
        """Restore a state, or a changed `payload` of it, and run one idle frame as reset does."""
        payload = payload or (state.payload if state.packed else zlib.decompress(self._power_on))
        self.restore(payload, f"the state {state.path or state.name}")
        self._started_with_two = state.two_players
        self.by_hand = {}
        self._controls = [0] * PLAYERS
        for player in range(PLAYERS):
            self.press(0, player)
        self.step()

    @property
    def two_players(self) -> bool:
        """Whether the loaded state was for two, or the second pad has been used since."""
        return self._started_with_two or bool(max(self.input_log.pads, default=0) >> PAD_BITS)

    def restore(self, payload: bytes, what: str) -> None:
        self.seal_input_log()
        if not self.core.set_state(payload):
            raise InputError(
                f"The {self.game.console.name} core rejects {what}: it is cut short, or from "
                "another console or emulator. Use one that stable-retro or retrorig saved from "
                f"{self.game.name}."
            )
        self.input_log = InputLog(payload)
        self._fast = None if self.cheating else self._fast_frames
        self._after_frame = self._after_frame and self.ram()

    def seal_input_log(self) -> None:
        """Give the input log a checksum of its last frame."""
        self.input_log.checksums[len(self.input_log.pads)] = zlib.crc32(
            self._after_frame or self.ram()
        )

    def lend_data(self) -> Any:
        """Return the game's data for the user's code, whose writes are logged from now on."""
        self.lent = True
        self._after_frame = self._after_frame or self.ram()
        return self.data

    def _writes_since(self, before: bytes) -> list[tuple[int, int]]:
        changed = np.flatnonzero(np.frombuffer(before, "u1") != np.frombuffer(self.ram(), "u1"))
        writes = []
        start = 0
        for base, block in sorted(self._memory.blocks.items()):
            inside = changed[(start <= changed) & (changed < start + len(block))] - start
            # A core may keep the bytes of a word in another order, so whole words are taken.
            addresses = (base + np.unique(inside & ~3)).tolist()
            writes += [(address, self.read(address, WORD)) for address in addresses]
            start += len(block)
        return writes

    def write(self, address: int, word: int) -> None:
        self._memory.assign(address, WORD, word)

    def press(self, mask: int, player: int = 0) -> None:
        """Hold these buttons from now on."""
        if mask != self._masks[player]:
            self._masks[player] = mask
            self.core.set_button_mask(_buttons(mask), player)

    def rewire(self, second_player: Mapping[str, str]) -> None:
        """Feed player 2's buttons from parts of both pads, as Atari's paired paddles need."""
        console = self.game.console
        self._wiring = {console.mask(own): console.pads(to) for own, to in second_player.items()}

    def buttons_of(self, pads: int) -> tuple[int, int]:
        """Return each player's buttons in both pads, by the wiring."""
        if not (wires := self._wiring):
            return split_pads(pads)
        first = split_pads(pads & ~sum(wires.values()))[0]
        return first, sum(own for own, to in wires.items() if pads & to)

    def control(self, mask: int, player: int) -> None:
        """Hold a player's buttons from now on, on whichever pads they are wired to."""
        if not self._wiring:
            return self.press(mask, player)
        self._controls[player], wires = mask, self._wiring
        first, second = self._controls
        pads = first & ~sum(wires.values()) | sum(to for own, to in wires.items() if second & own)
        for pad, held in enumerate(split_pads(pads)):
            self.press(held, pad)

    def step(self, draw: bool = True) -> None:
        """Play one frame. Without `draw`, its screen is not expected to be asked for."""
        for player, mask in self.by_hand.items():
            self.control(mask, player)
        if self.forced:
            pads = self.forced.pads
            at = len(self.input_log.pads)
            self._feed(
                split_pads(pads[at] if at < len(pads) else 0), self.forced.writes.get(at, ())
            )
        if self._after_frame and self._after_frame != self.ram():
            self.input_log.writes[len(self.input_log.pads)] = self._writes_since(self._after_frame)
        pads = self.input_log.pads
        fault = self._fast and self._fast.run(len(pads), self._pictures * draw)
        if not self._fast:
            self._full_frame()
        self._after_frame = self._after_frame and self.ram()
        pads.append(self._masks[0] | self._masks[1] << PAD_BITS)
        self.frames_played += 1
        if len(pads) % _CHECKSUM_EVERY_FRAMES == 0:
            self.input_log.checksums[len(pads)] = zlib.crc32(self.ram())
        if fault and self._fast and not self._fast.mend(self._retake, len(pads), fault):
            self.stop_fast_frames()
        self._on_frame()

    def _full_frame(self) -> None:
        if self._pictures & native.SPRITES:
            native.library().begin_plain_frame()
        self.core.step()
        if self._pictures & native.SPRITES:
            native.library().end_frame()

    def _retake(self, rewind: Callable[[], int], run: Callable[[int], object]) -> None:
        """Go back to a frame of the input log, and have each frame from there `run` again."""
        input_log = self.input_log
        held = list(self._masks)
        ram = self.ram()
        unlogged = self._writes_since(self._after_frame) if self._after_frame else []
        for frame in range(rewind(), len(input_log.pads)):
            self._feed(split_pads(input_log.pads[frame]), input_log.writes.get(frame, ()))
            run(frame)
            self._on_frame()
        self._feed(held, unlogged)
        if self.ram() != ram:
            raise RetrorigError(
                f"{self.game.name} went otherwise when its frames were played again. Set "
                "fast_frames = false."
            )

    def _feed(self, masks: Iterable[int], writes: Iterable[tuple[int, int]]) -> None:
        for player, mask in enumerate(masks):
            self.press(mask, player)
        for address, word in writes:
            self.write(address, word)

    @property
    def frame_rate(self) -> float:
        return self.core.get_screen_rate()

    @property
    def sound_rate(self) -> float:
        return self.core.get_audio_rate()

    def sound(self) -> np.ndarray:
        """Return the last frame's sound as int16 (samples, 2)."""
        self.stop_fast_frames()
        return self.core.get_audio()

    def screen(self) -> np.ndarray:
        """Return the screen as RGB (height, width, 3), upright and cropped by the scenario."""
        image = self._cropped(self.whole_screen())
        turns = self.core.get_rotation() % 4
        return np.ascontiguousarray(np.rot90(image, turns)) if turns else image

    @property
    def is_native(self) -> bool:
        return bool(self._bitmaps)

    def picture(self, layers: str) -> np.ndarray:
        """Return some layers of the screen: as RGB, or natively as RGB565 (height, width, 2).

        Those packed pictures take a quarter of the time.
        """
        if self.is_native:
            self._draw_last(native.LAYERS[layers])
            bitmap = self._bitmaps[native.LAYERS[layers]]
        elif layers == "all":
            return self.screen()
        elif "sprites" not in self.game.console.layers:
            return unlike_the_ground(self.screen())
        else:
            bitmap = draw_sprites(self.core.get_state())
        width, height = self.core.get_resolution()
        shown = self._cropped(bitmap[:height, :width])
        shown = native.silhouettes(shown) if layers == "silhouettes" else shown.copy()
        return shown if self.is_native else cv2.cvtColor(shown, cv2.COLOR_BGR5652RGB)

    def _cropped(self, image: np.ndarray) -> np.ndarray:
        x, y, width, height = self.data.crop_info(0)
        return image[y : y + height if height else None, x : x + width if width else None]

    def whole_screen(self) -> np.ndarray:
        self._draw_last(native.WHOLE)
        return self.core.get_screen()

    def snapshot(self) -> Snapshot:
        """Note this moment for `go_back`. Unlike `save`, it replays nothing and stays fast."""
        if self._fast:
            return Snapshot(self._fast.mark(), deepcopy(self.input_log), tuple(self._masks), True)
        payload = self.core.get_state()
        restore_core = partial(self.core.set_state, payload)
        return Snapshot(restore_core, InputLog(payload), tuple(self._masks), False)

    def go_back(self, snapshot: Snapshot) -> None:
        """Return to a snapshot. Without fast frames, the screen follows on the next frame."""
        self.seal_input_log()
        snapshot.restore_core()
        self.input_log = deepcopy(snapshot.input_log)
        self._fast = self._fast_frames if snapshot.is_fast else None
        self._feed(snapshot.masks, ())
        self._after_frame = self._after_frame and self.ram()

    def save(self) -> bytes:
        self.stop_fast_frames()
        return self.core.get_state()

    def read(self, address: int, kind: str) -> int:
        try:
            return self._memory.extract(address, kind)
        except (IndexError, KeyError, ValueError):
            raise InputError(
                f"The address {address:#x} in {self.game.name}'s profile is outside its RAM."
            ) from None

    def variables(self) -> dict[str, Any]:
        return self.data.lookup_all()

    def ram(self) -> bytes:
        blocks = self._memory.blocks
        return b"".join(blocks[offset] for offset in sorted(blocks))

    def ram_array(self) -> np.ndarray:
        return np.frombuffer(self.ram(), np.uint8).copy()

    def close(self) -> None:
        self.core = self.data = self._memory = self._fast = self._fast_frames = None
        self._bitmaps = {}
        self._script.close()
