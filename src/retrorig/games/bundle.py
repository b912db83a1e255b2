"""A game's files as one value, for a machine that has none of them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import tomli_w

from retrorig.files import TEXT_LIMIT_BYTES, read_bytes, write_bytes
from retrorig.games.catalog import Game
from retrorig.games.profiles import profile_table
from retrorig.games.roms import ROM_LIMIT_BYTES, checked_rom


@dataclass(frozen=True)
class Bundle:
    """The ROM, the integration and the profile. States travel by themselves."""

    game: Game
    files: dict[str, bytes] = field(repr=False)

    @classmethod
    def of(cls, game: Game) -> Self:
        paths = {
            str(path.relative_to(folder)): path
            for folder in reversed(game.folders)
            for pattern in ("*.json", "rom.sha", "**/*.lua")
            for path in folder.glob(pattern)
            if not path.name.endswith(".state.json") and path.stat().st_size <= TEXT_LIMIT_BYTES
        }
        files = {name: path.read_bytes() for name, path in paths.items()}
        rom = checked_rom(game)
        files[rom.name] = read_bytes(rom, ROM_LIMIT_BYTES)
        if profile := game.file("profile.toml"):
            files[profile.name] = tomli_w.dumps(profile_table(profile)).encode()
        return cls(game, files)

    def unpack(self, folder: Path) -> Game:
        """The game keeps the name of its custom folder, which replays note."""
        for name, data in self.files.items():
            write_bytes(folder / name, data)
        return Game(self.game.retro_name, (folder,), self.game.custom_folder)
