"""Folders, hashes and dumps as users of stable-retro have them."""

import hashlib
import json
import zipfile
from pathlib import Path

import pytest
from cartridges import COPIER_HEADER, COUNT_ADDRESS, game_folder, nes_loop, snes_counter
from support import AIRSTRIKER

import retrorig
from retrorig.games.catalog import find_game, store
from retrorig.games.consoles import CONSOLES
from retrorig.games.roms import checked_rom, import_roms, read_dump

SNES, NES = snes_counter(), nes_loop()
BRIEF = {"episodes": 1, "workers": 1, "max_episode_steps": 5}
pytestmark = pytest.mark.filterwarnings("ignore:An episode on state")


def sha1(data):
    return hashlib.sha1(data).hexdigest()


def zipped(files):
    with zipfile.ZipFile("release.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return Path("release.zip")


def test_a_mirrored_byte_is_one_place_and_is_saved_at_its_own_address():
    folder = game_folder("Counter-Snes", {"rom.sfc": SNES, "data.json": {"info": {}}})
    settings = BRIEF | {"game": folder, "noop_max_frames": 0}
    (replay,) = retrorig.evaluate("random", record="replays", **settings)["replays"]
    clues = [(5, "any"), (10, "rose"), (11, "rose"), (20, "rose")]
    found = retrorig.search_ram(clues, replay=replay, save="count", reward=1)
    assert (found["count"], found["saved"]["address"]) == (1, COUNT_ADDRESS)
    assert retrorig.evaluate("random", **settings)["mean_return"] == 20


@pytest.mark.parametrize(
    ("console", "rom", "listed"),
    [
        ("Nes", NES, f"{sha1(NES)}  rom.nes\n"),
        ("Nes", NES, f"SHA1 (rom.nes) = {sha1(NES[16:]).upper()}\n"),
        ("Snes", COPIER_HEADER + SNES, sha1(SNES)),
        ("Snes", COPIER_HEADER + SNES, sha1(COPIER_HEADER + SNES)),
    ],
    ids=["sha1sum", "bsd", "clean hash", "headered hash"],
)
def test_a_hash_counts_with_a_header_or_without(console, rom, listed, cli, empty_home):
    name = "rom" + CONSOLES[console].extensions[0]
    folder = game_folder(f"states/Tiny-{console}", {name: rom, "rom.sha": listed})
    cli("states", "capture", "--game", folder, "--inputs", "N*3", "--out", "later.state")
    played = retrorig.evaluate("random", game=folder, states=["later.state"], **BRIEF)
    assert played["mean_steps"] == 5
    Path("dump").write_bytes(rom.removeprefix(COPIER_HEADER))
    assert [outcome.game for outcome in import_roms([Path("dump")])] == [folder.name]
    (folder / name).write_bytes(rom[:-1] + b"\1")
    with pytest.raises(retrorig.InputError, match=r"needs [0-9a-f]{40}\. Replace"):
        checked_rom(find_game(str(folder)))


@pytest.mark.parametrize("files", [{}, {"data.json": {"info": {}}}], ids=["rom", "rom and data"])
def test_a_minimal_folder_pays_nothing_and_a_run_on_it_keeps_that_task(files):
    folder = game_folder("Bare-Snes", {"rom.sfc": SNES} | files)
    assert retrorig.evaluate("random", game=folder, **BRIEF)["mean_return"] == 0
    tiny = {"workers": 1, "hidden_units": 8, "buffer_size": 99, "max_episode_steps": 5}
    retrorig.train(game=folder, steps=8, out="run", **tiny)
    variables = {"info": {"count": {"address": COUNT_ADDRESS, "type": "|u1"}}}
    (folder / "data.json").write_text(json.dumps(variables))
    (folder / "scenario.json").write_text('{"reward": {"variables": {"count": {"reward": 1}}}}')
    assert retrorig.evaluate("random", game=folder, **BRIEF)["mean_return"] == 20
    assert retrorig.evaluate("run", episodes=1)["mean_return"] == 0


def test_a_zips_rom_is_told_from_its_other_files():
    genesis, manual = (AIRSTRIKER / "rom.md").read_bytes(), b"Press start. " * 30_000
    others = {"README.md": manual, "manual.pdf": b"\0" + manual, "__MACOSX/._a.sfc": b"\0"}
    snes = zipped(others | {"music.bin": bytes(99_999), "game/A.SMC": COPIER_HEADER + SNES})
    assert read_dump(snes, CONSOLES["Snes"]) == SNES
    for name in ("game.md", "game.bin"):
        assert read_dump(zipped(others | {name: genesis}), CONSOLES["Genesis"]) == genesis
    with pytest.warns(UserWarning, match="ntsc.nes is taken .* For pal.nes"):
        read_dump(zipped({"ntsc.nes": NES, "pal.nes": NES}), CONSOLES["Nes"])


def test_a_headered_dump_is_integrated_clean_and_both_dumps_are_recognised(cli, empty_home):
    release = zipped({"counter.smc": COPIER_HEADER + SNES, "manual.txt": "Count. " * 9000})
    cli("integrate", release, "--name", "Headered-Snes")
    assert (store() / "Headered-Snes" / "rom.sha").read_text().split() == [sha1(SNES)]
    Path("clean.sfc").write_bytes(SNES)
    outcomes = import_roms([Path("clean.sfc"), release])
    assert [outcome.game for outcome in outcomes] == ["Headered-Snes", "Headered-Snes", None]
