import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import AIRSTRIKER, DOJO

from retrorig import EnvSpec, InputError, make_env, search_ram
from retrorig.authoring.ram import ram_of
from retrorig.emulator.core import Emulator
from retrorig.games.catalog import find_game
from retrorig.games.reading import read_integration
from retrorig.games.search import decoded, types_of

GAME = "Bare-Genesis"


def test_dojos_health_and_position_are_found_with_no_profile(cli, empty_home):
    with zipfile.ZipFile("dump.zip", "w") as archive:
        archive.write(DOJO / "rom.md", "game.bin")
    assert "ram search" in cli("integrate", "dump.zip", "--name", "Bare-genesis")
    scripts = {
        "begin": ("power-on", "N*30"),
        "right": ("begin", "RIGHT*20, N*10"),
        "still": ("right", "2:LEFT*9, N*17"),
        "left": ("still", "LEFT*9, N*10"),
        "hit": ("left", "2:LEFT*80, N*5, 2:Z, N*60"),
    }
    cli("states", "capture", "--state", "versus", "--inputs", "N*90", "--out", "begin.state")
    Path("begin.state.json").unlink()
    for name, (before, inputs) in list(scripts.items())[1:]:
        cli(
            "states",
            "capture",
            "--game",
            GAME,
            "--state",
            before,
            "--inputs",
            inputs,
            "--out",
            name,
        )

    def places(*clues, **more):
        found = search_ram(list(zip(scripts, clues, strict=False)), game=GAME, **more)
        readings = [one for place in found["candidates"] for one in (place, *place["also"])]
        return found["count"], {(one["address"], one["type"]) for one in readings}

    count, readings = places("any", "rose", "same", "fell", plot="x.png")
    assert count < 12 and (0xFF8006, ">u2") in readings
    assert Path("x.png").stat().st_size > 10_000
    count, readings = places(176, 176, "same", 176, "fell")
    assert count < 4 and (0xFF8042, ">i2") in readings
    signed = sorted(places(176, 176, 176, 176, "fell", types=[">i2"])[1])
    saving = {"save": "health", "pick": signed.index((0xFF8042, ">i2")) + 1, "reward": 0.5}
    places(176, 176, 176, 176, "fell", types=[">i2"], **saving)
    integration = read_integration(find_game(GAME), "scenario")
    assert integration.data["info"]["health"]["address"] == 0xFF8042
    assert integration.watched == ("health",)


def test_every_type_is_read_as_the_core_reads_it():
    game = find_game("Airstriker-Genesis")
    emulator = Emulator(game, game.rom, read_integration(game))
    try:
        for offset, byte in enumerate([0x12, 0x34, 0x56, 0x78, 0x91, 0x23, 0x45, 0x67, 0x89]):
            emulator.data.memory.assign(0xFF1000 + offset, "|u1", byte)
        block = ram_of(emulator)[0xFF0000]
        for kind in types_of(game.console):
            wanted = [emulator.read(0xFF1000 + offset, kind) for offset in (0, 1)]
            assert decoded(block, np.array([0x1000, 0x1001]), kind)[0].tolist() == wanted, kind
    finally:
        emulator.close()


def test_saving_leaves_stable_retros_files_alone_and_keeps_their_variables(empty_home):
    before = (AIRSTRIKER / "data.json").read_text()
    found = search_ram([("Level1", 3)], game="Airstriker-Genesis", save="ships", pick=1)
    assert (AIRSTRIKER / "data.json").read_text() == before
    assert {"ships", "score"} < set(json.loads(Path(found["written"][0]).read_text())["info"])


@pytest.mark.parametrize(
    ("at", "settings", "cause"),
    [
        ([], {}, "Give clues"),
        ([("level1", "fell")], {}, "Nothing comes before"),
        ([("level1", "feel")], {}, "Did you mean fell"),
        ([("level1", 176)], {"reward": 1}, "--save"),
        ([("level1", 176)], {"types": ["u2"]}, "no type"),
        ([("level1", 176)], {"save": "x"}, "places fit, so nothing was saved"),
    ],
)
def test_a_search_that_cannot_work_says_why(at, settings, cause):
    with pytest.raises(InputError, match=cause):
        search_ram(at, **settings)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Mine", "a dash and a console"), ("../Mine-Nes", "a title"), ("Mine-Nes", "does not boot")],
)
def test_a_rom_that_makes_no_game_leaves_nothing(cli, empty_home, name, cause):
    shutil.copy(DOJO / "rom.sha", "dump")
    assert cause in cli("integrate", "dump", "--name", name, status=2)
    assert not list(empty_home.glob("games/*"))


def test_a_capture_and_a_search_draw_states(cli):
    script = ("--state", "level1", "--inputs", "UP*20", "--out", "jump.state")
    cli("states", "capture", *script, "--picture", "jump.png")
    spec = EnvSpec(as_fight=False, noop_max_frames=0, resize=False, grey=False)
    with make_env(spec, "jump.state") as env:
        env.reset(seed=0)
        assert np.array_equal(Image.open("jump.png"), env.unwrapped.backend.emulator.screen())
    cli("ram", "search", "--at", "jump.state", "any", "--plot", "one.png")
    cli("ram", "search", "--game", "Dojo-Genesis", "--plot", "many.png")
    assert Image.open("many.png").height == 3 * Image.open("one.png").height
