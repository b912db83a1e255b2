"""From the episode that an emulator is playing to a replay file."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from retrorig.emulator.core import Emulator
from retrorig.emulator.input_log import InputLog
from retrorig.files import write_new
from retrorig.games.catalog import store
from retrorig.games.roms import rom_facts
from retrorig.games.states import without_tail
from retrorig.replays.bk2 import Replay, replay_bytes

Decisions = dict[int, tuple[str, float | None]]
"""Each action chosen and its estimated value, by the number of frames played before it."""

_rom_facts = cache(rom_facts)  # A worker saves many episodes of one ROM.


def folder_links(rom_sha1: str) -> Path:
    """Return where the user's home links to the integration folders that a ROM was recorded in."""
    return store().with_name("recorded-in") / rom_sha1


def _linked(folder: Path, rom_sha1: str) -> str:
    """Return the name by which a replay finds a folder. Its path is not for sharing."""
    link = folder_links(rom_sha1) / folder.name
    with suppress(OSError):  # Without a home to write in, playback asks for --game.
        if link.resolve() != folder:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(folder)
    return folder.name


def save_replay(
    emulator: Emulator,
    path: Path,
    state: str,
    result: dict[str, Any] | None = None,
    decisions: Decisions | None = None,
    input_logs: Sequence[InputLog] = (),
) -> Path:
    """Write the first of an episode's `input_logs`, by default all since the last load.

    It goes under `path`, or else the first free name like it.
    """
    game = emulator.game
    input_log = input_logs[0] if input_logs else emulator.input_log
    emulator.seal_input_log()
    sha, rom_header = _rom_facts(emulator.rom)
    notes: dict[str, Any] = {
        "state": state,
        "rom_sha1": sha,
        "integration": game.custom_folder and _linked(game.custom_folder, sha),
        "result": result,
        "checksums": input_log.checksums,
        "decisions": decisions or {},
    }
    loads = len(input_logs)
    caveats = {
        "A script or a wrapper wrote RAM. retrorig repeats those writes; other players do not.": (
            input_log.writes
        ),
        f"Wrappers loaded a state {loads} times in this episode; this is the longest part.": (
            loads > 1
        ),
        "A wrapper added a cheat, which a replay cannot hold.": emulator.cheating,
    }
    extra = {
        "two_players": emulator.two_players,
        "writes": input_log.writes,
        "caveat": " ".join(filter(caveats.get, caveats)),
    }
    notes |= {key: value for key, value in extra.items() if value}
    payload = without_tail(input_log.payload, game.console.name, rom_header)
    replay = Replay(game.retro_name, game.console, payload, input_log.pads, notes)
    return write_new(path, replay_bytes(replay))
