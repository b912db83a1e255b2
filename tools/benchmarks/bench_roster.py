"""How long Dojo's 18 match-ups take to make from its bare ROM, and what a snapshot costs."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from retrorig.emulator.core import Emulator
from retrorig.emulator.fast import native
from retrorig.games.catalog import find_game
from retrorig.games.reading import read_integration
from retrorig.games.states import find_state

DOJO = find_game("Dojo-Genesis")
# These menus are walked as Street Fighter's are: with no word from RAM, and no choice of opponent.
CLIMBING = """fight.menus.one_player = [
    { press = "N*60" },
    { press = "START, N*30", until = "fight", roster = [["Kaze", "Volta", "Bruno"]] },
]"""


def making_seconds(profile: str) -> float:
    """Time the whole command, with an empty store and a game that has no state."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "Bare-Genesis")).mkdir()
        for name in ("rom.md", "data.json", "scenario.json"):
            shutil.copy(DOJO.file(name), folder)
        (folder / "profile.toml").write_text(f'extends = "Dojo-Genesis/profile.toml"\n{profile}')
        command = [sys.executable, "-m", "retrorig", "states", "list", folder]
        command += ["--character", "all", "--side", "either"]
        home = {"RETRORIG_HOME": scratch}
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | home, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        assert len(list(Path(scratch).glob("games/*/*.state"))) == 18
        return seconds


def snapshot_milliseconds(frames: int = 1000, repeats: int = 100) -> dict[str, float]:
    """Time a snapshot, going back to it, and a save, that many fast frames into an episode."""
    with closing(Emulator(DOJO, DOJO.rom, read_integration(DOJO))) as emulator:
        emulator.go_native()
        emulator.load(find_state(DOJO, "level1"))
        for _ in range(frames):
            emulator.step(draw=False)
        snapshot = emulator.snapshot()
        timed = {
            "a snapshot": (emulator.snapshot, repeats),
            "going back": (lambda: emulator.go_back(snapshot), repeats),
            "a save": (emulator.save, 1),
        }
        found = {}
        for name, (call, count) in timed.items():
            start = time.process_time()
            for _ in range(count):
                call()
            found[name] = 1000 * (time.process_time() - start) / count
        return found


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for way, profile in {"choosing the opponent": "", "climbing to it": CLIMBING}.items():
        print(f"18 match-ups by {way}: {making_seconds(profile):.1f} s (the target is 60)")
    if not native.obstacle(DOJO.console):
        for name, milliseconds in snapshot_milliseconds().items():
            print(f"1,000 frames into an episode, {name}: {milliseconds:.2f} ms of CPU")


if __name__ == "__main__":
    main()
