import hashlib
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import AIRSTRIKER

from retrorig import InputError
from retrorig.games.catalog import find_game
from retrorig.games.consoles import CONSOLES
from retrorig.games.gymnasium_ids import find_gymnasium_id
from retrorig.games.roms import atari_roms, checked_rom, import_roms

ROM = (AIRSTRIKER / "rom.md").read_bytes()
SHA = hashlib.sha1(ROM).hexdigest()


def interleaved(rom):
    blocks = [rom[start : start + 0x4000] for start in range(0, len(rom), 0x4000)]
    return bytes(512) + b"".join(block[1::2] + block[0::2] for block in blocks)


def write(name, data):
    path = Path("given", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("../in/game.gen", data)
    else:
        path.write_bytes(data)
    return path


@pytest.mark.parametrize("as_folder", [False, True])
@pytest.mark.parametrize("name", ["a.md", "a.bin", "deep/a.gen", "a.zip", "a.ZIP", "a.smd"])
def test_a_rom_is_imported_however_it_is_packed(empty_home, name, as_folder):
    path = write(name, interleaved(ROM) if name.endswith("smd") else ROM)
    [outcome] = import_roms([Path("given") if as_folder else path])
    assert (outcome.status, outcome.game) == ("imported", "Airstriker-Genesis")
    assert (empty_home / "games/Airstriker-Genesis-v0/rom.md").read_bytes() == ROM
    assert next(import_roms([path])).status == "present"


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
def test_an_smd_padded_to_whole_blocks_is_imported(empty_home, filler):
    padded = ROM + filler * (-len(ROM) % 0x4000)
    assert next(import_roms([write("a.smd", interleaved(padded))])).status == "imported"


def test_another_interpreter_finds_an_imported_rom(shared_home):
    listed = subprocess.check_output([sys.executable, "-m", "retrorig", "games"], text=True)
    assert "Boxing-Atari2600" in listed
    assert "site-packages" not in str(find_game("Boxing-Atari2600").rom)


def test_a_changed_rom_is_refused_with_both_hashes(empty_home):
    changed = ROM[:5000] + bytes([ROM[5000] ^ 1]) + ROM[5001:]
    [outcome] = import_roms([write("x.bin", changed)])
    assert hashlib.sha1(changed).hexdigest() in outcome.reason
    assert SHA in outcome.reason
    assert not empty_home.exists()


def test_the_wanted_hash_is_guessed_from_the_file_name():
    [outcome] = import_roms([write("Sonic The Hedgehog (Europe) [!].gen", b"other")])
    assert find_game("SonicTheHedgehog-Genesis").hashes[0] in outcome.reason


def test_each_file_passed_over_has_its_reason(empty_home):
    write("a-empty.md", b"")
    write("b.7z", b"7z")
    write("c.zip", ROM).write_bytes(b"PK cut short")
    write("d.md", ROM)
    reasons = [outcome.reason for outcome in import_roms([Path("given"), Path("nowhere")])]
    for reason, cause in zip(reasons, ["empty", "Unpack", "opened", None, "No such"], strict=True):
        assert reason is None if cause is None else cause in reason


def test_an_import_never_replaces_a_rom_that_works(empty_home):
    body, folder = bytes(range(256)) * 96, Path("states/Mine-Nes")
    folder.mkdir(parents=True)
    (folder / "data.json").write_text("{}")
    (folder / "rom.sha").write_text(hashlib.sha1(body).hexdigest())
    good, other_mapper, bad = (
        (b"NES\x1a" + sizes).ljust(16, b"\0") + body for sizes in (b"\1\1", b"\1\1\x10", b"\7")
    )
    for dump, stored in ((bad, bad), (good, good), (bad, good), (body, good), (other_mapper, good)):
        [outcome] = import_roms([write("a.nes", dump)])
        assert (empty_home / "games/Mine-Nes/rom.nes").read_bytes() == stored
        assert ("is kept" in str(outcome.reason)) == (dump != stored)


def test_a_wrong_rom_in_an_integration_is_refused(integration):
    (integration / "rom.md").write_bytes(ROM[:-1])
    with pytest.raises(InputError, match=SHA):
        checked_rom(find_game(str(integration)))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(-120, 60), st.integers(0, 255)), max_size=3), st.binary())
def test_a_damaged_zip_or_any_other_file_is_passed_over_with_a_reason(
    tmp_path_factory, changes, content
):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("game.smd", bytes(0x80) + b"EA" + content)
    data, path = bytearray(archive.getvalue()), tmp_path_factory.getbasetemp() / "any.zip"
    for place, byte in changes:
        data[place % len(data)] = byte
    path.write_bytes(data)
    outcomes = list(import_roms([path]))
    assert outcomes
    assert all(outcome.status == "skipped" and outcome.reason for outcome in outcomes)


def test_an_import_sums_up_what_it_skipped(cli, empty_home):
    files = {"a.md": ROM, "b.md": b"", "c.7z": b"7z", "d.nes": b"1", "e.nes": b"2"}
    for name, data in (files | {"Airstriker.md": b"3"}).items():
        write(name, data)
    assert cli("roms", "import", "given").splitlines()[-1] == (
        "Files skipped: 5 (2 of no known game, 1 like a known game but another dump, 1 empty or "
        "unreadable, 1 packed otherwise than as a zip)."
    )


@pytest.mark.parametrize("game", ["Seaquest", "MsPacman", "UpNDown"])
def test_a_missing_atari_rom_points_to_ales_environment(empty_home, game):
    with pytest.raises(InputError, match=f"--game ALE/{game}-v5$") as refusal:
        checked_rom(find_game(f"{game}-Atari2600"))
    assert find_gymnasium_id(f"ALE/{game}-v5")
    list(import_roms(rom for rom in atari_roms() if rom.stem[:2] == game[:2].lower()))
    assert ("--atari" in str(refusal.value)) == bool(find_game(f"{game}-Atari2600").rom)


def test_a_build_without_some_cores_lists_and_imports_the_other_games(cli, empty_home, monkeypatch):
    for console in ("Saturn", "N64", "FBNeo", "NintendoDs", "Atari2600"):
        monkeypatch.delitem(CONSOLES, console)
    write("a.md", ROM)
    write("unknown.md", b"1")
    write("pong.bin", next(rom for rom in atari_roms() if rom.stem == "pong").read_bytes())
    assert "1 for a missing core" in cli("roms", "import", "given")
    assert (empty_home / "games/Airstriker-Genesis-v0/rom.md").is_file()
    assert "Airstriker-Genesis" in cli("games")
    assert "Pong-Atari2600" in cli("games", "--all", "--json")
    assert "level1" in cli("states", "list")
    assert "needs a core" in cli("eval", "random", "--game", "Pong-Atari2600", status=2)
