"""From the episode that an emulator is playing to a replay file."""

import zlib
from functools import cache
from pathlib import Path
from typing import Any

from retrorig.files import write_new
from retrorig.games.emulator import Emulator
from retrorig.games.roms import rom_facts
from retrorig.games.states import without_tail
from retrorig.replays.bk2 import Replay, replay_bytes

Decisions = dict[int, tuple[str, float | None]]
"""By the number of frames played before it: the action chosen, and its estimated value."""

_rom_facts = cache(rom_facts)  # A worker saves many episodes of one ROM.


def save_replay(
    emulator: Emulator,
    path: Path,
    state: str,
    result: dict[str, Any] | None = None,
    decisions: Decisions | None = None,
) -> Path:
    """Write everything since the last load, under `path` or else the first free name like it."""
    game, tape = emulator.game, emulator.tape
    sha, rom_header = _rom_facts(emulator.rom)
    notes = {
        "state": state,
        "rom_sha1": sha,
        "integration": game.custom_folder and str(game.custom_folder),
        "result": result,
        "checksums": tape.checksums | {len(tape.pads): zlib.crc32(emulator.ram())},
        "decisions": decisions or {},
    }
    payload = without_tail(tape.payload, game.console.name, rom_header)
    replay = Replay(game.retro_name, game.console, payload, tape.pads, notes)
    return write_new(path, replay_bytes(replay))
