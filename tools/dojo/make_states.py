"""Makes Dojo's save states by playing its menus. Run it after every change to the ROM."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from retrorig.emulator.core import Emulator
from retrorig.games.catalog import SHIPPED, find_game
from retrorig.games.reading import read_integration
from retrorig.games.states import POWER_ON, write_state
from retrorig.records import State

FOLDER = SHIPPED / "Dojo-Genesis"
CHARACTERS = ("Kaze", "Volta", "Bruno")
LEVELS = 8
SIGNATURE, TIMER = 0xFFC004, 0xFF972A
INTRO_FRAMES = 70
# Loading a state runs one frame, and a trainer must still see the timer at rest after it.
FRAMES_BEFORE_CONTROL = 3


@dataclass(frozen=True)
class Recipe:
    player: str = "Kaze"
    opponent: str = "Volta"
    level: int = 1
    port: int = 0
    two_players: bool = False
    before_fight: bool = False


RECIPES = {
    **{f"level{level}": Recipe(level=level) for level in range(1, LEVELS + 1)},
    "vs-kaze": Recipe(opponent="Kaze"),
    "vs-bruno": Recipe(opponent="Bruno"),
    "as-volta": Recipe(player="Volta", opponent="Kaze"),
    "as-bruno": Recipe(player="Bruno"),
    "right": Recipe(port=1),
    "right-vs-kaze": Recipe(opponent="Kaze", port=1),
    "before-fight": Recipe(before_fight=True),
    "versus": Recipe(opponent="Kaze", two_players=True),
}


def wait(emulator: Emulator, frames: int) -> None:
    for _ in range(frames):
        emulator.step()


def wait_for(emulator: Emulator, address: int) -> None:
    for _ in range(600):
        if emulator.read(address, ">u2"):
            return
        emulator.step()
    raise SystemExit(f"The word at {address:X} stayed zero. Have the menus changed?")


def tap(emulator: Emulator, port: int, *buttons: str) -> None:
    """An empty name lets the same time pass with nothing pressed."""
    for button in buttons:
        for mask in (emulator.game.console.mask(button) if button else 0, 0):
            emulator.press(mask, port)
            wait(emulator, 4)


def choose(emulator: Emulator, port: int, under_cursor: str, wanted: str) -> None:
    steps = (CHARACTERS.index(wanted) - CHARACTERS.index(under_cursor)) % len(CHARACTERS)
    tap(emulator, port, *["RIGHT"] * steps, "START")


def play_menus(emulator: Emulator, recipe: Recipe) -> None:
    port = recipe.port
    emulator.load(State(POWER_ON, b""))
    wait_for(emulator, SIGNATURE)
    wait(emulator, 30)
    # Every level takes as many frames to set, so that its state has the same generator.
    raised = ["RIGHT" if level < recipe.level else "" for level in range(1, LEVELS)]
    tap(emulator, port, *["LEFT"] * (LEVELS - 1), *raised)
    tap(emulator, port, "DOWN" if recipe.two_players else "", "START")
    choose(emulator, port, "Kaze", recipe.player)
    choose(emulator, 1 if recipe.two_players else port, "Volta", recipe.opponent)
    if not recipe.before_fight:
        wait_for(emulator, TIMER)
        wait(emulator, INTRO_FRAMES - FRAMES_BEFORE_CONTROL)


def make_states(folder: Path) -> None:
    game = find_game(str(FOLDER))
    emulator = Emulator(game, FOLDER / "rom.md", read_integration(game))
    try:
        for name, recipe in RECIPES.items():
            play_menus(emulator, recipe)
            write_state(folder / f"{name}.state", emulator.save(), game)
    finally:
        emulator.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=FOLDER, help="the folder to write them to")
    folder = parser.parse_args().out
    make_states(folder)
    print(f"Wrote {len(RECIPES)} states to {folder}.")


if __name__ == "__main__":
    main()
