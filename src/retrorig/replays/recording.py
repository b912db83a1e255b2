"""From the episode that an emulator is playing to a replay file."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from retrorig.files import write_new
from retrorig.games.emulator import Emulator
from retrorig.games.roms import rom_facts
from retrorig.games.states import without_tail
from retrorig.games.tape import Tape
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
    tapes: Sequence[Tape] = (),
) -> Path:
    """Write the first of an episode's `tapes`, by default all since the last load.

    It goes under `path`, or else the first free name like it.
    """
    game, tape = emulator.game, tapes[0] if tapes else emulator.tape
    emulator.seal_tape()
    sha, rom_header = _rom_facts(emulator.rom)
    notes: dict[str, Any] = {
        "state": state,
        "rom_sha1": sha,
        "integration": game.custom_folder and str(game.custom_folder),
        "result": result,
        "checksums": tape.checksums,
        "decisions": decisions or {},
    }
    caveats = {
        "A script or a wrapper wrote RAM. retrorig repeats those writes; other players do not.": (
            tape.writes
        ),
        f"Wrappers loaded a state {len(tapes)} times in this episode; this is the longest part.": (
            len(tapes) > 1
        ),
        "A wrapper added a cheat, which a replay cannot hold.": emulator.cheating,
    }
    extra = {"writes": tape.writes, "caveat": " ".join(filter(caveats.get, caveats))}
    notes |= {key: value for key, value in extra.items() if value}
    payload = without_tail(tape.payload, game.console.name, rom_header)
    replay = Replay(game.retro_name, game.console, payload, tape.pads, notes)
    return write_new(path, replay_bytes(replay))
