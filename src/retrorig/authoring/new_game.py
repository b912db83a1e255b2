"""From a ROM that stable-retro does not know to a game folder that boots."""

import json
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from retrorig.emulator.core import Emulator
from retrorig.errors import InputError, WorkerError, did_you_mean
from retrorig.files import make_folder
from retrorig.games.catalog import Game, all_games, find_game, name_key, store
from retrorig.games.consoles import CONSOLES, Console
from retrorig.games.integration import Integration
from retrorig.games.reading import read_integration
from retrorig.games.roms import read_dump, rom_hash
from retrorig.games.states import write_state
from retrorig.pool.isolated import run_isolated

_MOST_SECONDS = 20  # Until something is drawn.


def integrate(dump: Path, name: str, parent: Path | None) -> Game:
    """The folder appears only if the game shows a picture."""
    name, console = _named(name)
    rom = read_dump(dump, console)
    known = all_games()
    folder = (parent or store()) / name
    if name_key(name) in known or folder.exists():
        raise InputError(
            f"There is a game {name} already. Give it its ROM with `retrorig roms import`, or "
            "choose another name."
        )
    for twin in (game for game in known.values() if rom_hash(rom) in game.hashes):
        warnings.warn(f"{twin.name} has this ROM too, and may have all you need.", stacklevel=1)
    files = {"data": {"info": {}}, "scenario": {}, "metadata": {"default_state": "Start"}}
    with tempfile.TemporaryDirectory() as scratch:
        game = Game(name, (made := make_folder(Path(scratch, name)),), made)
        for stem, table in files.items():
            (made / f"{stem}.json").write_text(json.dumps(table, indent=2) + "\n")
        (made / "rom.sha").write_text(rom_hash(rom) + "\n")
        (made / game.rom_name).write_bytes(rom)
        try:
            payload = run_isolated(partial(_booted, game, read_integration(game)), dump)
        except (InputError, WorkerError):
            payload = None
        if not payload:
            raise InputError(
                f"{dump} does not boot on the {console.name} core. Check that it is a whole ROM, "
                "and that the name ends with its console."
            )
        write_state(made / "Start.state", payload, game)
        shutil.move(made, make_folder(folder.parent))
    return find_game(str(folder) if parent else name)


def _named(name: str) -> tuple[str, Console]:
    title, _, ending = name.rpartition("-")
    console = next((one for one in CONSOLES.values() if one.name.lower() == ending.lower()), None)
    if not console or not re.fullmatch(r"\w[\w .'&+-]{0,99}", title):
        raise InputError(
            f"{name!r:.120} should be a title of letters and digits, a dash and a console, as in "
            f"Zoop-Genesis.{did_you_mean(ending, CONSOLES)} "
            f"Consoles: {', '.join(sorted(CONSOLES))}."
        )
    return f"{title}-{console.name}", console


def _booted(game: Game, integration: Integration, on_frame: Callable[[], None]) -> bytes | None:
    """The console at its first picture. An Atari game waits for the reset switch, so it gets it."""
    assert game.rom
    with closing(Emulator(game, game.rom, integration, on_frame)) as emulator:

        def play(button: str, frames: int) -> None:
            emulator.press(game.console.mask(button))
            for _ in range(frames):
                emulator.step()

        for _ in range(_MOST_SECONDS):
            play("NOOP", 60)
            if ((screen := emulator.screen()) != screen[0, 0]).any():
                if game.console.name == "Atari2600":
                    play("RESET", 4)
                    play("NOOP", 1)
                return emulator.save()
    return None
