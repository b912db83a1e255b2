"""An agent in one file: a checkpoint whose metadata also holds all that it needs but the ROM."""

import base64
import json
import tempfile
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from safetensors import SafetensorError, safe_open

from retrorig.errors import InputError, check_format
from retrorig.files import write_bytes
from retrorig.store.migrate.agent_files import upgrade_notes

FORMAT_VERSION = 2
KEY = "agent"
SHIPPED_AGENTS = {"dojo": Path(__file__).parents[1] / "trained" / "dojo.safetensors"}
_DAMAGE = (SafetensorError, OSError, LookupError, TypeError, ValueError, AttributeError)
_MOST_FOLDERS = 8
_scratch = cache(lambda: tempfile.TemporaryDirectory(prefix="retrorig-"))


@dataclass(frozen=True)
class AgentNotes:
    config: bytes
    """The text of a run's config.toml."""
    states: dict[str, bytes]
    game_files: dict[str, bytes]
    """What a run has in its folder game/, by path."""
    rom_sha1: str | None

    def metadata(self) -> dict[str, str]:
        files = {"states": _encoded(self.states), "game_files": _encoded(self.game_files)}
        text = json.dumps({"config": self.config.decode(), "rom_sha1": self.rom_sha1} | files)
        header = {"format_version": FORMAT_VERSION, "checksum": zlib.crc32(text.encode())}
        return {KEY: json.dumps(header), "notes": text}

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Return a file's notes, or None for a run's own checkpoint."""
        try:
            with safe_open(path, "np") as file:
                metadata = file.metadata()
            if KEY not in metadata and "retrorig" in metadata:
                return None
            header = json.loads(metadata[KEY])
            text = metadata["notes"]
            check_format(header["format_version"], FORMAT_VERSION, path)
            if zlib.crc32(text.encode()) != header["checksum"]:
                raise KeyError("checksum")
            notes = upgrade_notes(json.loads(text), header["format_version"], path)
            states = _decoded(notes["states"], most_folders=0)
            game_files = _decoded(notes["game_files"], _MOST_FOLDERS)
            return cls(notes["config"].encode(), states, game_files, notes["rom_sha1"])
        except InputError:
            raise
        except (*_DAMAGE, RecursionError):
            raise InputError(
                f"{path} is damaged, or is no agent of retrorig's. Name a run's folder, or a whole "
                "copy of a file that `retrorig export` wrote."
            ) from None

    def unpack(self, path: Path) -> Path:
        """Return a run's folder with this agent alone, which lasts as long as the process."""
        folder = Path(tempfile.mkdtemp(dir=_scratch().name), path.stem)
        files = {f"states/{name}.state": packed for name, packed in self.states.items()}
        files |= {f"game/{name}": data for name, data in self.game_files.items()}
        for name, data in (files | {"config.toml": self.config}).items():
            write_bytes(folder / name, data)
        (folder / "checkpoints").mkdir()
        (folder / "checkpoints" / "latest.safetensors").symlink_to(path.resolve())
        return folder


def _encoded(files: dict[str, bytes]) -> dict[str, str]:
    return {name: base64.b64encode(data).decode() for name, data in files.items()}


def _decoded(files: dict[str, str], most_folders: int) -> dict[str, bytes]:
    """Decode files, none of whose names may lead out of the folder that they are unpacked into."""
    for name in files:
        parts = name.split("/")
        is_too_long = len(parts) > most_folders + 1 or len(name.encode()) > 200
        if is_too_long or "\0" in name or {"", ".", ".."} & set(parts):
            raise ValueError(name)
    return {name: base64.b64decode(text) for name, text in files.items()}
