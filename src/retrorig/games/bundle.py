"""A game's files as one value, for a machine that has none of them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from retrorig.files import TEXT_LIMIT_BYTES, read_bytes, write_bytes
from retrorig.games.catalog import Game
from retrorig.games.integration import Integration
from retrorig.games.profiles import profile_text
from retrorig.games.roms import checked_rom, read_rom


@dataclass(frozen=True)
class Bundle:
    """The ROM, the integration and the profile. States travel by themselves."""

    game: Game
    integration: Integration
    files: dict[str, bytes] = field(repr=False)

    @classmethod
    def of(cls, game: Game, integration: Integration, settles: bool = False) -> Self:
        paths = filter(None, map(game.file, ("metadata.json", "rom.sha")))
        files = {path.name: read_bytes(path, TEXT_LIMIT_BYTES) for path in paths}
        rom = checked_rom(game)
        files[rom.name] = read_rom(rom)
        if profile := game.file("profile.toml"):
            files[profile.name] = profile_text(game, settles).encode()
        return cls(game, integration, files)

    def unpack(self, folder: Path) -> tuple[Game, Integration]:
        """The game keeps the name of its custom folder, which replays note."""
        for name, data in self.files.items():
            write_bytes(folder / name, data)
        return Game(self.game.retro_name, (folder,), self.game.custom_folder), self.integration
