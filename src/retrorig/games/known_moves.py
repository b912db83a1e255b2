"""What was found out about a character's specials on one ROM, as the user's store remembers it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from retrorig.config.rules import Rules
from retrorig.errors import InputError
from retrorig.files import read_json, write_bytes
from retrorig.games.catalog import store

FORMAT_VERSION = 1


@dataclass(frozen=True)
class KnownMoves:
    specials: dict[str, str]
    """The inputs of each special, or the name of the one that takes its slot."""
    notes: list[str]
    """A sentence for each special that differs from the profile's, or was not confirmed."""


def needs_trying(rules: Rules, character: str) -> bool:
    """Tell whether a character has specials that are not settled, and RAM can show one."""
    known = rules.characters.get(character)
    can_tell = rules.state and rules.ram.status and "special" in rules.statuses
    return bool(can_tell and known and known.specials and not known.settled)


def moves_path(rom_sha: str, rules: Rules, character: str) -> Path:
    """Return a path that changes with the ROM, and with whatever in the profile bears on moves."""
    own = rules.characters[character]
    parts = [own.id, own.specials, rules.part_frames, rules.buttons, rules.held, rules.statuses]
    digest = hashlib.sha1(repr([*parts, rules.ram.status]).encode()).hexdigest()
    return store().with_name("moves") / rom_sha / f"{own.id}-{digest[:16]}.json"


def read_moves(path: Path) -> KnownMoves | None:
    """Return what is remembered. A file that cannot be read counts as none, and is made again."""
    with suppress(InputError, LookupError, TypeError, ValueError):
        table = read_json(path)
        if table["format_version"] == FORMAT_VERSION:
            return KnownMoves(dict(table["specials"]), list(table["notes"]))
    return None


def write_moves(path: Path, moves: KnownMoves) -> None:
    table = {"format_version": FORMAT_VERSION} | asdict(moves)
    with suppress(
        InputError, OSError
    ):  # Without a home to write in, each process tries for itself.
        write_bytes(path, json.dumps(table, indent=2).encode() + b"\n")
