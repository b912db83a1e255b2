"""Whether fast frames are exact for a ROM: both ways are played and compared, once."""

import fcntl
import json
import random
import sys
import tempfile
import zlib
from collections.abc import Callable, Collection
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO

from retrorig.config.rules import Rules
from retrorig.emulator.core import Emulator
from retrorig.emulator.fast import native
from retrorig.emulator.input_log import PLAYERS
from retrorig.errors import InputError, RetrorigError
from retrorig.games.catalog import Game, store
from retrorig.records import State

Opener = Callable[[], Emulator]
_FIRST_FRAMES = 400
_FRAMES_AFTER_A_ROUND = 200
_FORMAT_VERSION = 2


def difference(
    open_emulator: Opener, state: State, frames: int, rules: Rules | None = None
) -> str | None:
    """Return what tells fast frames from whole ones over some random play, if anything.

    With a fighter's `rules`, the round is then ended by a write, and the play goes on past that.
    """
    trace = partial(_trace, open_emulator, state, frames, rules)
    # Only our library can draw the sprites alone. All else is compared with the core's own.
    whole = trace(native.LAYERS, fast=False) | trace((), fast=False)
    try:
        fast = trace(native.LAYERS, fast=True)
    except InputError:
        raise
    except RetrorigError as error:
        return str(error)
    if not fast:
        return "this cartridge has hardware of its own"
    differing = (what for what in whole if whole[what] != fast[what])
    return next((f"{what} of {state.name} differs without them" for what in differing), None)


def _trace(
    open_emulator: Opener,
    state: State,
    frames: int,
    rules: Rules | None,
    layers: Collection[str],
    fast: bool,
) -> dict[str, int]:
    rng = random.Random(0)
    trace = {}
    with closing(open_emulator()) as emulator:
        if layers and emulator.go_native(layers, fast) != fast:
            return {}
        console = emulator.game.console
        pauses = console.mask("START+MODE")
        emulator.load(state)
        for frame in range(1, frames + 1 + _FRAMES_AFTER_A_ROUND * bool(rules)):
            if rules and frame == frames + 1:
                _end_round(emulator, rules)
            for player in range(PLAYERS) if frame % 5 == 0 else ():
                emulator.press(rng.getrandbits(len(console.buttons)) & ~pauses, player)
            emulator.step(draw=frame % 4 == 0)
            trace[f"the RAM at frame {frame}"] = zlib.crc32(emulator.ram())
            if frame % 4 == 0 or frame % 150 == 0:  # Some of these were not drawn.
                trace[f"the picture at frame {frame}"] = zlib.crc32(emulator.screen().tobytes())
                if layers:
                    sprites = emulator.picture("sprites").tobytes()
                    trace[f"the sprite layer at frame {frame}"] = zlib.crc32(sprites)
    return trace


def _end_round(emulator: Emulator, rules: Rules) -> None:
    """Let the time run out, or else knock player 2 out."""
    ram = rules.ram
    rules.health(emulator.read)  # Reading refuses an address outside RAM, in plain words.
    assign = emulator.lend_data().memory.assign
    if ram.timer and rules.quick_win and rules.quick_win.timer:
        ram.timer.read(emulator.read)
        assign(ram.timer.address, ram.timer.type, rules.quick_win.timer)
    elif ram.health:
        kind = ram.health.second_type or ram.health.type
        assign(ram.health.addresses[1], kind, rules.rounds.knocked_out)


def why_not_fast(
    open_emulator: Opener, game: Game, rom: Path, state: State, rules: Rules | None
) -> str | None:
    """Return why a ROM has no fast frames. The first caller finds out, says so and stores it."""
    obstacle = native.obstacle(game.console)
    if game.console.name != native.CONSOLE:
        return obstacle
    with _verdict_file(rom, obstacle) as file:
        if stored := _read(file):
            return stored["why_plain"]
        verdict = obstacle or difference(open_emulator, state, _FIRST_FRAMES, rules)
        _write(file, verdict)
    if verdict:
        print(f"{game.name} runs without fast frames: {verdict}.", file=sys.stderr)
    return verdict


def keep_verdict(rom: Path, verdict: str | None) -> None:
    with _verdict_file(rom, None) as file:
        _write(file, verdict)


def _verdict_file(rom: Path, obstacle: str | None) -> IO[str]:
    """Open and lock the file of the verdict on this ROM and this library."""
    parts = rom.read_bytes(), obstacle.encode() if obstacle else native.LIBRARY.read_bytes()
    name = "".join(f"{zlib.crc32(part):08x}" for part in parts)
    path = store().with_name("fast-frames") / f"{name}.json"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+")
    except OSError:  # Without a home to write in, each process compares for itself.
        return tempfile.TemporaryFile("a+")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def _read(file: IO[str]) -> dict[str, str | None] | None:
    file.seek(0)
    try:
        stored = json.load(file)
        return stored if stored["format_version"] == _FORMAT_VERSION else None
    except (ValueError, TypeError, KeyError):
        return None


def _write(file: IO[str], verdict: str | None) -> None:
    file.truncate(0)
    json.dump({"format_version": _FORMAT_VERSION, "why_plain": verdict}, file)
