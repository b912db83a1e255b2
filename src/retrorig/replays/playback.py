"""Playing a replay again. A stranger's start state can hang the core, so run these apart."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retrorig.emulator.core import Emulator
from retrorig.emulator.input_log import split_pads
from retrorig.errors import InputError
from retrorig.games.catalog import Game, find_game, lookup_game
from retrorig.games.integration import Integration
from retrorig.games.reading import read_integration
from retrorig.games.roms import checked_rom, rom_facts
from retrorig.replays.bk2 import Replay, read_replay
from retrorig.replays.recording import folder_links

OnFrame = Callable[[], None]


@dataclass(frozen=True)
class Playback:
    path: Path
    replay: Replay
    game: Game
    rom: Path
    integration: Integration

    @contextmanager
    def started(self, on_frame: OnFrame) -> Iterator[Emulator]:
        """Give an emulator that stands before the first frame."""
        with closing(Emulator(self.game, self.rom, self.integration, on_frame)) as emulator:
            if self.replay.payload:
                emulator.restore(self.replay.payload, f"the start state of {self.path}")
            yield emulator

    def frames(self, on_frame: OnFrame) -> Iterator[tuple[int, Emulator]]:
        """Play each frame, and yield how many have been played and the emulator."""
        with self.started(on_frame) as emulator:
            for played, pads in enumerate(self.replay.pads, 1):
                self._write(emulator, played - 1)
                for player, mask in enumerate(split_pads(pads)):
                    emulator.press(mask, player)
                emulator.step()
                yield played, emulator

    def _write(self, emulator: Emulator, played: int) -> None:
        try:
            for address, word in self.replay.notes.get("writes", {}).get(played, ()):
                emulator.write(address, word)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{self.path} writes outside RAM. Get a whole copy.") from None


def open_playback(path: Path, game_name: str | None = None, after_reset: bool = False) -> Playback:
    replay = read_replay(path, after_reset)
    wanted = replay.notes.get("rom_sha1")
    folder = folder_links(str(wanted)) / str(replay.notes.get("integration"))
    known = lookup_game(str(folder) if os.path.isdir(folder) else replay.game)  # noqa: PTH112 (it never raises)
    game = find_game(game_name) if game_name else known
    if game is None:
        raise InputError(
            f"{path} is of {replay.game!r}, which is not a known game. Give its integration "
            "folder as --game."
        )
    rom = checked_rom(game)
    if wanted and wanted != (found := rom_facts(rom)[0]):
        raise InputError(
            f"{path} was recorded on the ROM with SHA-1 {wanted}, and {rom} has {found}. "
            "Give a folder that holds that ROM as --game."
        )
    return Playback(path, replay, game, rom, read_integration(game))


def verify(playback: Playback, on_frame: OnFrame) -> dict[str, Any]:
    """Play a replay. Its `first_difference` is the first frame whose RAM is not as recorded."""
    checksums = playback.replay.notes.get("checksums", {})
    count = len(playback.replay.pads)
    differing = [frame for frame in checksums if frame > count]
    variables = {}
    for played, emulator in playback.frames(on_frame):
        if played in checksums and zlib.crc32(emulator.ram()) != checksums[played]:
            differing.append(played)
        if played == count:
            variables = emulator.variables()
    if checksums and count > max(checksums):
        differing.append(count)
    return {
        "game": playback.game.name,
        "frames": count,
        "checkpoints": len(checksums),
        "first_difference": min(differing, default=None),
        "variables": variables,
        "caveat": playback.replay.notes.get("caveat"),
    }


def state_at(playback: Playback, frame: int, on_frame: OnFrame) -> bytes:
    """Return the console's state once that many frames have been played."""
    count = len(playback.replay.pads)
    if frame > count:
        raise InputError(f"{playback.path} has no frame {frame}. Use 0 to {count}.")
    if frame == 0:
        with playback.started(on_frame) as emulator:
            return playback.replay.payload or emulator.save()
    return next(console.save() for played, console in playback.frames(on_frame) if played == frame)
