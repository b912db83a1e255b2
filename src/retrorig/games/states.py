"""Save states: reading their files, and finding them by name."""

import gzip
import zlib
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

from retrorig.errors import InputError, did_you_mean
from retrorig.files import MIB, read_bytes
from retrorig.games.catalog import SHIPPED, STOCK, Game

STATE_LIMIT_BYTES = 64 * MIB
POWER_ON = "power-on"
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class State:
    """Kept gzipped, as in its file, so that hundreds fit in memory and travel quickly."""

    name: str
    packed: bytes = field(repr=False)
    """Empty for the console just switched on."""
    path: Path | None = field(default=None, compare=False)

    @property
    def payload(self) -> bytes:
        return gzip.decompress(self.packed)

    @property
    def shipped(self) -> bool:
        """Whether it comes with stable-retro or retrorig, and so needs no trial."""
        return not self.packed or any(p in (STOCK, SHIPPED) for p in Path(self.path or "").parents)


def pack(payload: bytes) -> bytes:
    return gzip.compress(payload, compresslevel=6, mtime=0)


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
    return State(_bare(path.name), data, path.resolve())


def _bare(name: str) -> str:
    return name.removesuffix(".gz").removesuffix(".state")


def state_files(game: Game) -> dict[str, Path]:
    """The game's states by name. Of two with one name, the user's counts."""
    found = {
        _bare(path.name): path
        for folder in reversed(game.folders)
        for path in folder.glob("*.state")
        if not path.name.startswith(("_", "."))
    }
    return dict(sorted(found.items()))


def default_state(game: Game) -> str:
    metadata = game.json("metadata.json")
    named = (metadata.get("default_player_state") or [metadata.get("default_state")])[0]
    return named or next(iter(state_files(game)), POWER_ON)


def find_state(game: Game, reference: str) -> State:
    """A state by name or by path."""
    files, path, name = state_files(game), Path(reference).expanduser(), _bare(reference)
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
    raise InputError(
        f"{game.name} has no state {reference!r}, and there is no such file."
        f"{did_you_mean(name, files)} Its states: {', '.join(files) or POWER_ON}."
    )
