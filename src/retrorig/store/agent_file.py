"""An agent in one file: a checkpoint whose metadata also holds its settings and save states."""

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

FORMAT_VERSION = 1
KEY = "agent"
SHIPPED_AGENTS = {"dojo": Path(__file__).parents[1] / "trained" / "dojo.safetensors"}
_scratch = cache(lambda: tempfile.TemporaryDirectory(prefix="retrorig-"))


@dataclass(frozen=True)
class AgentNotes:
    config: str
    """As a run's config.toml."""
    states: dict[str, bytes]
    rom_sha1: str | None

    def metadata(self) -> dict[str, str]:
        states = {name: base64.b64encode(packed).decode() for name, packed in self.states.items()}
        text = json.dumps(vars(self) | {"states": states})
        header = {"format_version": FORMAT_VERSION, "checksum": zlib.crc32(text.encode())}
        return {KEY: json.dumps(header), "notes": text}

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None for a run's own checkpoint."""
        try:
            with safe_open(path, "np") as file:
                metadata = file.metadata()
            if KEY not in metadata and "retrorig" in metadata:
                return None
            header, text = json.loads(metadata[KEY]), metadata["notes"]
            check_format(header["format_version"], FORMAT_VERSION, path)
            notes = json.loads(text)
            states = {name: base64.b64decode(one) for name, one in notes["states"].items()}
            if zlib.crc32(text.encode()) != header["checksum"] or any(map(_is_unsafe, states)):
                raise KeyError("checksum")
            return cls(str(notes["config"]), states, notes["rom_sha1"])
        except InputError:
            raise
        except (SafetensorError, OSError, LookupError, TypeError, ValueError, AttributeError):
            raise InputError(
                f"{path} is damaged, or is no agent of retrorig's. Name a run's folder, or a whole "
                "copy of a file that `retrorig export` wrote."
            ) from None

    def unpack(self, path: Path) -> Path:
        """A run's folder with this agent alone, which lasts as long as the process."""
        folder = Path(tempfile.mkdtemp(dir=_scratch().name), path.stem)
        for part in ("states", "checkpoints"):
            (folder / part).mkdir(parents=True)
        for name, packed in self.states.items():
            (folder / "states" / f"{name}.state").write_bytes(packed)
        (folder / "checkpoints" / "latest.safetensors").symlink_to(path.resolve())
        (folder / "config.toml").write_text(self.config, errors="replace")
        return folder


def _is_unsafe(name: str) -> bool:
    return "/" in name or "\0" in name or len(name.encode()) > 200
