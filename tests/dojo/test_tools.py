import hashlib
import random
import shutil
import subprocess
import sys

import pytest
from calibrate import Arena
from make_states import FOLDER, RECIPES, play_menus
from native import NativeDojo
from support import CHECKOUT

from retrorig.games.states import find_state, read_note

GAME_RAM = slice(0x8000, None)
REMAKE = "Run `make -C tools/dojo` and `python tools/dojo/make_states.py`."


@pytest.mark.skipif(
    not (shutil.which("m68k-linux-gnu-gcc") and shutil.which("make")),
    reason="needs make and Debian's gcc-m68k-linux-gnu",
)
def test_the_rom_is_what_its_source_builds(tmp_path):
    settings = [f"OUT={tmp_path}", f"BUILD={tmp_path}", f"PYTHON={sys.executable}"]
    subprocess.run(["make", "-sC", CHECKOUT / "tools" / "dojo", *settings], check=True)
    for name in ("rom.sha", "rom.md"):
        assert (tmp_path / name).read_bytes() == (FOLDER / name).read_bytes(), REMAKE


def test_every_state_was_made_on_this_rom(game):
    sha = hashlib.sha1(game.rom.read_bytes()).hexdigest()
    assert {path.stem for path in FOLDER.glob("*.state")} == set(RECIPES)
    assert {read_note(find_state(game, name))["rom_sha1"] for name in RECIPES} == {sha}, REMAKE


@pytest.mark.parametrize("name", ["level7", "right", "versus"])
def test_the_menus_lead_to_the_shipped_state(dojo, name):
    dojo.load(name)
    shipped = dojo.emulator.ram()[GAME_RAM]
    play_menus(dojo.emulator, RECIPES[name])
    dojo.wait(1)
    assert dojo.emulator.ram()[GAME_RAM] == shipped, REMAKE


def test_the_native_rules_match_the_rom_on_every_frame(dojo, host_compiler):
    rng, native = random.Random(0), NativeDojo(dojo.game)
    not_start = ~dojo.game.console.mask("START")
    starts = {
        "level8": {},
        "right": {"character": (2, 1), "health": (30, 30)},
        "versus": {"character": (2, 1)},
        "as-bruno": {"ladder": 1, "rounds_won": (1, 0), "health": (1, -1)},
    }
    for name, changes in starts.items():
        dojo.load(name, **changes)
        native.load(None, dojo.emulator.save())
        dojo.wait(1)
        for frame in range(900):
            for player in (0, 1):
                if rng.random() < 0.2:
                    pad = rng.getrandbits(12) & (rng.getrandbits(12) | 0xF0) & not_start
                    dojo.emulator.press(pad, player)
                    native.control(pad, player)
            dojo.wait(1)
            native.step()
            assert native.ram()[GAME_RAM] == dojo.emulator.ram()[GAME_RAM], (name, frame)


def test_the_levels_are_roughly_as_calibrated(host_compiler):
    arena = Arena(matches=6)
    assert 0 < arena.play(1, arena.random()).won_percent < 100
    assert arena.play(8, arena.random()).won_percent == 0
    assert arena.play(8, arena.repeating("special1")).won_percent < 20
    assert arena.play(8, arena.scripted()).won_percent > 80
