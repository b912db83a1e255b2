"""Save states: reading and writing their files, and finding them by name."""

import dataclasses
import gzip
import json
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

from retrorig.errors import InputError, check_format, did_you_mean
from retrorig.files import MIB, read_bytes, read_json, write_bytes
from retrorig.games.catalog import SHIPPED, STOCK, Game
from retrorig.games.roms import game_facts
from retrorig.records import State

STATE_LIMIT_BYTES = 64 * MIB
POWER_ON = "power-on"
NOTE_VERSION = 1
_GENESIS_USED_BYTES = 0x23529
_GZIP_MAGIC = b"\x1f\x8b"


class MissingStateError(InputError):
    pass


def is_shipped(state: State) -> bool:
    """Tell whether a state comes with stable-retro or retrorig, and so needs no trial."""
    return not state.packed or bool({STOCK, SHIPPED} & set(Path(state.path or "").parents))


def pack(payload: bytes) -> bytes:
    return gzip.compress(payload, compresslevel=6, mtime=0)


def note_path(state_path: Path) -> Path:
    return state_path.with_name(f"{_bare(state_path.name)}.state.json")


def write_state(
    path: Path,
    payload: bytes,
    game: Game,
    replace: bool = True,
    *,
    is_output: bool = False,
    two_players: bool = False,
) -> Path:
    """Write an ordinary stable-retro state, and beside it a note of the ROM that it is for.

    With `is_output`, the user has named the path, and the rule for outputs holds.
    """
    from retrorig.store.outputs import STATE, checked_output  # Workers do without pydantic.

    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file to write.")
    path = path if path.suffix == ".state" else path.with_name(f"{path.name}.state")
    target = checked_output(path, STATE) if is_output else path
    sha, header = game_facts(game)
    packed = pack(without_tail(payload, game.console.name, header))
    if path.is_file() and not replace and read_bytes(path, STATE_LIMIT_BYTES) != packed:
        raise InputError(f"{path} already exists. Choose another name, or add --force.")
    note = {"format_version": NOTE_VERSION, "game": game.name, "rom_sha1": sha}
    note |= {"players": 2} if two_players else {}
    write_bytes(target, packed)
    write_bytes(note_path(path), json.dumps(note, indent=2).encode() + b"\n")
    return path


def without_tail(payload: bytes, console: str, rom: bytes = b"") -> bytes:
    """The Genesis core leaves the end of a state uninitialised, full of our process's memory."""
    has_extra_chip = rom[0x1C8:0x1CA] == b"SV"  # Its state follows the console's.
    if console != "Genesis" or has_extra_chip or not payload.startswith(b"GENPLUS-GX 1.7.5"):
        return payload
    return payload[:_GENESIS_USED_BYTES].ljust(len(payload), b"\0")


def read_note(state: State) -> dict[str, Any]:
    """What was noted beside the state's file; empty if nothing was."""
    if state.path is None or not (path := note_path(state.path)).is_file():
        return {}
    note = read_json(path)
    check_format(note.get("format_version"), NOTE_VERSION, path)
    return note


def read_state(path: Path) -> State:
    data = payload = read_bytes(path, STATE_LIMIT_BYTES)
    if data.startswith(_GZIP_MAGIC):
        try:
            payload = gzip.GzipFile(fileobj=BytesIO(data)).read(STATE_LIMIT_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"The state {path} is damaged ({error}). Get a whole copy.") from None
    else:
        data = pack(payload)
    if not payload:
        raise InputError(f"The state {path} is empty. Save or download it again.")
    if len(payload) > STATE_LIMIT_BYTES:
        raise InputError(
            f"{path} unpacks to over {STATE_LIMIT_BYTES // MIB} MiB, so it is not a save state."
        )
    if payload.startswith(_GZIP_MAGIC):
        raise InputError(f"The state {path} is gzipped twice. Unpack it once with gunzip.")
    state = State(_bare(path.name), data, path.resolve())
    return dataclasses.replace(state, noted_for_two=read_note(state).get("players") == 2)


def _bare(name: str) -> str:
    return name.removesuffix(".gz").removesuffix(".state")


def state_files(game: Game) -> dict[str, Path]:
    """The game's states by name. Of two with one name, the user's counts."""
    # Its folder in the store may have been made since the game was found.
    folders = dict.fromkeys([*game.folders, game.store_folder])
    found = {
        _bare(path.name): path
        for folder in reversed(folders)
        for path in folder.glob("*.state")
        if not path.name.startswith(("_", "."))
    }
    return dict(sorted(found.items()))


def default_state(game: Game, players: int = 1) -> str:
    metadata = game.json("metadata.json")
    by_players = metadata.get("default_player_state") or []
    named = by_players[players - 1] if by_players[players - 1 :] else metadata.get("default_state")
    named = named and str(named).removesuffix(".")  # Two of stable-retro's end in a stray dot.

    def is_unfit(name: str) -> bool:
        return name.endswith("-2P") != (players == 2)  # So the states that are made are named.

    return named or min(state_files(game), key=is_unfit, default=POWER_ON)


def find_state(game: Game, reference: str) -> State:
    """A state by name or by path."""
    files = state_files(game)
    path = Path(reference).expanduser()
    name = _bare(reference)
    if name != reference and path.is_file():
        return read_state(path)
    alike = [known for known in files if known.lower() == name.lower()]
    if name in files or len(alike) == 1:
        return read_state(files.get(name) or files[alike[0]])
    for place in (path, Path(f"{path}.state")):
        if place.is_file():
            return read_state(place)
    if name == POWER_ON:
        return State(POWER_ON, b"")
    if not files and name == default_state(game):
        raise MissingStateError(
            f"{game.name} lacks its default state, {name}. Name another. If its profile has menus, "
            f"`retrorig doctor {game.name}` makes it."
        )
    raise MissingStateError(
        f"{game.name} has no state {reference!r}, and there is no such file."
        f"{did_you_mean(name, files)} Its states: {', '.join(files) or POWER_ON}."
    )
