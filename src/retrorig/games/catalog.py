"""Finding a game. Its files are overlaid from several folders, the user's first."""

import os
import re
from collections.abc import Container
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any

import stable_retro.data

from retrorig.errors import InputError, did_you_mean
from retrorig.files import read_json, read_text
from retrorig.games.consoles import CONSOLES, Console, console_named

PACKAGE = Path(__file__).parents[1]
# A wheel carries states/ inside the package; a checkout has it at the top.
SHIPPED = PACKAGE / "states" if (PACKAGE / "states").is_dir() else PACKAGE.parents[1] / "states"
STOCK = Path(stable_retro.data.path()).resolve()


def store() -> Path:
    """Where imported ROMs and states live: outside any one virtual environment."""
    import platformdirs

    home = os.environ.get("RETRORIG_HOME") or platformdirs.user_data_dir("retrorig")
    return Path(home).expanduser().resolve() / "games"


@dataclass(frozen=True)
class Game:
    retro_name: str
    """The name that stable-retro knows it by, with -v0 where it has one."""
    folders: tuple[Path, ...]
    """Absolute paths. Of two files with one name, the earlier folder's counts."""
    custom_folder: Path | None = None

    @property
    def name(self) -> str:
        return self.retro_name.removesuffix("-v0")

    @property
    def store_folder(self) -> Path:
        return store() / self.retro_name

    def file(self, name: str) -> Path | None:
        """Find a file. A user's own ROM with its own data.json takes no later folder's hash."""
        for folder in self.folders:
            if (folder / name).is_file():
                return folder / name
            has_variables = name == "rom.sha" and (folder / "data.json").is_file()
            if has_variables and any(folder.glob("rom.*")) and folder.parent != store():
                break
        return None

    def json(self, name: str) -> dict[str, Any]:
        """One of the integration's JSON files; empty if there is none."""
        path = self.file(name)
        return read_json(path) if path else {}

    @property
    def hashes(self) -> list[str]:
        """Return the hashes in rom.sha, without the file names that `sha1sum` adds."""
        path = self.file("rom.sha")
        return re.findall(r"\b[0-9a-f]{40}\b", read_text(path).lower()) if path else []

    @property
    def core(self) -> Console | None:
        """Return the game's console, if that can be told and stable-retro has a core for it."""
        by_rom = (one for one in CONSOLES.values() if self.file("rom" + one.extensions[0]))
        return console_named(self.name.rpartition("-")[2]) or next(by_rom, None)

    @property
    def console(self) -> Console:
        if console := self.core:
            return console
        if STOCK in self.folders[-1].parents:
            raise InputError(
                f"{self.name} needs a core that stable-retro lacks on this system. It has: "
                f"{', '.join(sorted(CONSOLES))}. Its Linux build has them all."
            )
        raise InputError(
            f"Cannot tell which console {self.name} is for. End its folder's name with one, "
            f"as in {self.name}-Genesis. Consoles: {', '.join(sorted(CONSOLES))}."
        )

    @property
    def rom_name(self) -> str:
        """The file name by which the core recognises the ROM."""
        if self.console.name == "FBNeo":
            return Path(self.json("metadata.json").get("original_rom_name", "rom.zip")).name
        return "rom" + self.console.extensions[0]

    @property
    def rom(self) -> Path | None:
        if not self.core:
            return None
        names = (self.rom_name, *(f"rom{ext}" for ext in self.console.extensions[1:]))
        return next(filter(None, map(self.file, names)), None)


def name_key(name: str) -> str:
    return name.lower().removesuffix("-v0")


def all_games(only: Container[str] | None = None) -> dict[str, Game]:
    """Every game that has an integration, or `only` some, by its lower-case name without -v0."""

    def folders_in(root: Path) -> list[Path]:
        names = sorted(glob("*-*", root_dir=root, include_hidden=True))  # noqa: PTH207 (far faster)
        paths = (root / name for name in names if only is None or name_key(name) in only)
        return [path for path in paths if path.is_dir()]

    stock: dict[str, Path] = {}
    for kind in ("stable", "experimental", "contrib"):
        for folder in folders_in(STOCK / kind):
            stock.setdefault(name_key(folder.name), folder)
    roots = dict.fromkeys([Path("states").resolve(), store(), SHIPPED])
    layers: dict[str, list[Path]] = {}
    for folder in (*(folder for root in roots for folder in folders_in(root)), *stock.values()):
        layers.setdefault(name_key(folder.name), []).append(folder)
    games = {key: Game(folders[-1].name, tuple(folders)) for key, folders in layers.items()}
    return {key: game for key, game in games.items() if _is_integration(game)}


def _is_integration(game: Game) -> bool:
    """A ROM alone is enough, except in the store, which keeps the ROMs of agent files' games."""
    return bool(game.file("data.json") or (game.folders[0].parent != store() and game.rom))


def lookup_game(name: str) -> Game | None:
    """A game by its name in any spelling, or by the path of its integration folder."""
    folder = Path(name).expanduser().resolve()
    games = all_games(only=(name_key(name), name_key(folder.name)))
    if "/" not in name and name_key(name) in games:
        return games[name_key(name)]
    if not folder.is_dir():
        return None
    if base := games.get(name_key(folder.name)):
        return Game(base.retro_name, tuple(dict.fromkeys([folder, *base.folders])), folder)
    if not _is_integration(Game(folder.name, (folder,))):
        inside = [str(Path(name, path.parent.name)) for path in folder.glob("*/data.json")]
        raise InputError(
            f"{name} is not an integration folder: it has no data.json, and no ROM such as rom.md."
            + (f" Did you mean {' or '.join(inside[:3])}?" if inside else "")
        )
    return Game(folder.name, (folder, store() / folder.name), folder)


def unknown_game(name: str, others: tuple[str, ...] = ()) -> InputError:
    names = [*(game.name for game in all_games().values()), *others]
    return InputError(
        f"There is no game or integration folder {name!r}.{did_you_mean(name, names, 3)} "
        "`retrorig games` lists the games that are ready."
    )


def find_game(name: str) -> Game:
    if game := lookup_game(name):
        return game
    raise unknown_game(name)
