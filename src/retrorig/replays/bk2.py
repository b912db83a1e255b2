"""The .bk2 file: a zip of a header, an input log and the start state, and our notes beside them."""

import io
import json
import os
import re
import zipfile
from array import array
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from retrorig.emulator.input_log import PLAYERS, split_pads
from retrorig.errors import InputError, check_format
from retrorig.files import MIB, read_bytes
from retrorig.games.consoles import PAD_BITS, Console, console_named
from retrorig.games.roms import ZIP_ERRORS
from retrorig.records import State

FORMAT_VERSION = 2
LIMIT_BYTES = 64 * MIB
_HEADER_LIMIT_BYTES = MIB
# Other lines, such as the author's name, may be in any encoding.
_HEADER_LINE = re.compile(rb"^\W{0,3}(GameName|Platform|MovieVersion) (.*)", re.MULTILINE)
_MOST_FRAMES = 6_000_000  # This is over a day of play, and more real rows than fit the limit.
_HEADER, _LOG, _STATE, _NOTES = "Header.txt", "Input Log.txt", "Core.bin", "retrorig.json"
_PLATFORMS = {"Genesis": "GEN", "Snes": "SNES", "Nes": "NES", "Atari2600": "A26"}
_LETTERS = {name: name[0] for name in "A B C X Y Z START MODE UP DOWN LEFT RIGHT BUTTON".split()}  # noqa: SIM905
_LETTERS |= {"SELECT": "s", "L": "l", "R": "r"}


@dataclass(frozen=True)
class Replay:
    game: str
    console: Console
    payload: bytes = field(repr=False)
    """The start state, which is empty for a console that was just switched on."""
    pads: array = field(repr=False)
    """Both pads on each frame. The first is the frame that a reset runs."""
    notes: dict[str, Any] = field(default_factory=dict, repr=False)
    """The notes are empty in other people's files."""

    @property
    def players(self) -> int:
        return 2 if max(self.pads, default=0) >> PAD_BITS else 1

    @property
    def two_players(self) -> bool:
        """Whether two people were in the game, even if the second pressed nothing."""
        start = State(str(self.notes.get("state")), b"", noted_for_two=self.players == 2)
        return start.two_players or self.notes.get("two_players") is True


def _letters(console: Console) -> dict[int, str]:
    """Return the letters by bit. A button that stable-retro has none for gets a digit."""
    return {bit: _LETTERS.get(name, f"{bit:x}") for bit, name in enumerate(console.buttons) if name}


def replay_bytes(replay: Replay) -> bytes:
    console = replay.console
    players = replay.players
    letters = _letters(replay.console)

    @cache
    def row(pads: int) -> str:
        cells = (
            "".join(letter if mask >> bit & 1 else "." for bit, letter in letters.items())
            for mask in split_pads(pads)[:players]
        )
        return f"|..|{'|'.join(cells)}|\n"

    names = [name.title() for name in console.buttons if name]
    keys = "".join(f"P{player + 1} {name}|" for player in range(players) for name in names)
    header = {
        "MovieVersion": "Retro",
        "Author": "retrorig",
        "Platform": _PLATFORMS.get(console.name, console.name),
        "GameName": replay.game,
        "SHA1": replay.notes.get("rom_sha1", "?"),
        "rerecordCount": 1,
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_HEADER, "".join(f"{key} {value}\n" for key, value in header.items()))
        archive.writestr(_LOG, f"[Input]\n{keys}\n{''.join(map(row, replay.pads))}[/Input]")
        archive.writestr(_STATE, replay.payload)
        archive.writestr(_NOTES, json.dumps({"format_version": FORMAT_VERSION} | replay.notes))
    return file.getvalue()


def read_replay(path: Path, after_reset: bool = False) -> Replay:
    """Read a replay, and put back the reset's frame if stable-retro began recording after it.

    No button is down in that frame. Where none is in the first row either, only `after_reset`
    can tell. A file of our own lacks no frame.
    """
    members = _members(path)
    header = {
        key.decode(): os.fsdecode(value.strip())
        for key, value in _HEADER_LINE.findall(members[_HEADER][:_HEADER_LIMIT_BYTES])
    }
    platform = header.get("Platform", "")
    console = console_named({v: k for k, v in _PLATFORMS.items()}.get(platform, platform))
    if console is None or not header.get("GameName"):
        raise InputError(
            f"{path} names no game, or a console that stable-retro lacks ({platform[:40]!r}). "
            "Use a replay made with retrorig, stable-retro or gym-retro."
        )
    pads = _read_log(path, members[_LOG], console)
    notes = _read_notes(path, members[_NOTES]) if _NOTES in members else {}
    from_power_on = _STATE not in members and header.get("MovieVersion") == "Retro" and not notes
    if not (members.get(_STATE) or from_power_on):
        raise _lacking(path, _STATE)
    if not notes and (after_reset or pads[0]):
        pads.insert(0, 0)
    return Replay(header["GameName"], console, members.get(_STATE, b""), pads, notes)


def _lacking(path: Path, what: str) -> InputError:
    return InputError(
        f"{path} has no {what}. Use a whole replay made with retrorig, stable-retro or gym-retro."
    )


def _members(path: Path) -> dict[str, bytes]:
    data = read_bytes(path, LIMIT_BYTES)
    members = {}
    if not data:
        raise InputError(f"{path} is empty. Get a whole copy.")
    if not data.startswith(b"PK"):
        raise InputError(f"{path} is not a zip archive, as a .bk2 replay is. Check the file.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in {_HEADER, _LOG, _STATE, _NOTES} & set(archive.namelist()):
                with archive.open(name) as member:
                    members[name] = member.read(LIMIT_BYTES + 1)
    except ZIP_ERRORS as error:
        raise InputError(f"{path} is cut off or damaged ({error}). Get a whole copy.") from None
    if any(len(member) > LIMIT_BYTES for member in members.values()):
        raise InputError(
            f"Part of {path} unpacks to over the limit of {LIMIT_BYTES // MIB} MiB, more than "
            "any real replay. Check the file."
        )
    if missing := [name for name in (_HEADER, _LOG) if not members.get(name)]:
        raise _lacking(path, " or ".join(missing))
    return members


def _read_log(path: Path, log: bytes, console: Console) -> array:
    """A letter means its button wherever it stands, so the order of the keys does not matter."""
    bits = {ord(letter): 1 << bit for bit, letter in _letters(console).items()}
    if log.count(b"\n") > _MOST_FRAMES:
        raise InputError(
            f"{path} has over {_MOST_FRAMES:,} rows, more than any real replay. Check the file."
        )

    @lru_cache(4096)
    def pressed(row: bytes) -> int:
        cells = row.split(b"|", PLAYERS + 2)[2 : PLAYERS + 2]
        masks = (sum(bits.get(letter, 0) for letter in set(cell)) for cell in cells)
        return sum(mask << PAD_BITS * player for player, mask in enumerate(masks))

    pads = array("I", (pressed(row) for row in io.BytesIO(log) if row.startswith(b"|")))
    if not pads:
        raise InputError(f"{path} holds no frames. It was closed before anything was played.")
    return pads


def _read_notes(path: Path, text: bytes) -> dict[str, Any]:
    try:
        notes = json.loads(text)
        version = notes["format_version"]
        if version in (1, FORMAT_VERSION):
            notes["checksums"] = {int(at): int(crc) for at, crc in notes["checksums"].items()}
            notes["writes"] = {
                int(at): [(int(address), int(word)) for address, word in writes]
                for at, writes in notes.get("writes", {}).items()
            }
            notes["decisions"] = {
                int(at): (str(action), None if value is None else float(value))
                for at, (action, value) in notes["decisions"].items()
            }
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError):
        raise InputError(f"The {_NOTES} inside {path} is damaged. Get a whole copy.") from None
    check_format(version, FORMAT_VERSION, path)
    return notes
