"""What a profile need not say, because it follows from the console or the cartridge."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support import DOJO

from retrorig import EnvSpec, make_env
from retrorig.emulator.core import Emulator
from retrorig.fight.saved import SavedFight
from retrorig.games import roms
from retrorig.games.catalog import find_game
from retrorig.games.consoles import CONSOLES
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.tasks.facts import resolved

# The bytes that make an otherwise empty cartridge boot, by their offsets.
HEADERS = {
    "Nes": {0: b"NES\x1a\2\1\x12"},
    "Snes": {0: b"\x80\xfe", 0x7FC0: b"A" * 21 + b"\x20\0\7", 0x7FFD: b"\x80"},
    "GbColor": {0x143: b"\x80"},
    "GbAdvance": {0: b"\xfe\xff\xff\xea", 0xB2: b"\x96"},
    "32x": {0: (DOJO / "rom.md").read_bytes()},
    "Genesis": {0: (DOJO / "rom.md").read_bytes()},
}
SIZES = {"Nes": 0xA010, "Atari2600": 0x1000}


def empty_game(console, health):
    rom = bytearray(SIZES.get(console.name, 0x20000))
    for offset, data in HEADERS.get(console.name, {}).items():
        rom[offset : offset + len(data)] = data
    (folder := Path(f"Empty-{console.name}")).mkdir()
    (folder / f"rom{console.extensions[0]}").write_bytes(rom)
    (folder / "data.json").write_text('{"info": {}}')
    (folder / "scenario.json").write_text("{}")
    (folder / "profile.toml").write_text(f"fight.ram.health.addresses = {[health] * 2}")
    return find_game(f"./{folder}")


@pytest.mark.parametrize("name", [name for name, one in CONSOLES.items() if one.ram_in_states])
def test_a_profile_with_no_offset_reads_ram_from_a_state(name):
    blocks, rng = CONSOLES[name].ram_in_states, np.random.default_rng(0)
    game = empty_game(CONSOLES[name], blocks[0].address)
    places = [block.address + at for block in blocks for at in (0, 1, 77, block.size - 2)]
    with closing(Emulator(game, game.rom, read_integration(game))) as emulator:
        for address in places:
            emulator.data.memory.assign(address, "|u1", int(rng.integers(1, 255)))
        saved = SavedFight(read_profile(game).fight, emulator.save())
        assert [saved.read(at, "|u1") for at in places] == [
            emulator.read(at, "|u1") for at in places
        ]


def test_a_profile_whose_ram_is_not_in_the_known_blocks_still_loads():
    assert not read_profile(empty_game(CONSOLES["GbAdvance"], 0x6000000)).fight.state


@pytest.mark.parametrize(("devices", "has_six"), [(b"J6", True), (b"J ", False)])
def test_x_y_and_z_are_offered_only_where_the_core_passes_them_on(
    cli, empty_home, devices, has_six
):
    rom = bytearray((DOJO / "rom.md").read_bytes())
    rom[0x190:0x192] = devices
    rom[0x18E] ^= 1  # So that it is no known game's.
    Path("dump.md").write_bytes(rom)
    assert ("three-button" in cli("integrate", "dump.md", "--name", "Pad-Genesis")) != has_six
    assert ("X" in resolved(EnvSpec(game="Pad-Genesis")).actions) == has_six

    folder = find_game("Pad-Genesis").store_folder
    (folder / "Start.state").write_bytes((DOJO / "versus.state").read_bytes())
    (folder / "Start.state.json").write_text(
        json.dumps({"format_version": 1, "game": "Pad-Genesis"})
    )
    (folder / "profile.toml").write_text(
        "fight = { ram.health.addresses = [0xFF8043, 0xFF82C3], buttons = { P = 'X', K = 'A' } }"
    )
    spec = EnvSpec(game="Pad-Genesis", noop_max_frames=0)
    assert ("P" in resolved(spec).actions, "K" in resolved(spec).actions) == (has_six, True)
    with make_env(spec.replace(actions=["P"], frame_skip=30)) as env:
        env.reset(seed=0)
        emulator, statuses = env.unwrapped.backend.emulator, set()
        emulator._on_frame = lambda: statuses.add(emulator.read(0xFF8002, ">u2"))
        for _ in range(4):
            env.step(0)
    assert (522 in statuses) == has_six  # Attacking.


@pytest.mark.skipif("Saturn" not in CONSOLES, reason="stable-retro has no Saturn core here.")
def test_a_disc_may_be_larger_than_a_cartridge(empty_home, monkeypatch):
    monkeypatch.setattr(roms, "ROM_LIMIT_BYTES", 2**20)
    image = bytes(range(256)) * 2**13
    (folder := Path("states/Big-Saturn")).mkdir(parents=True)
    (folder / "data.json").write_text('{"info": {}}')
    (folder / "rom.sha").write_text(roms.rom_hash(image))
    dumps = [Path("big.md"), Path("big.chd")]
    for dump in dumps:
        dump.write_bytes(image)
    assert [outcome.status for outcome in roms.import_roms(dumps)] == ["skipped", "imported"]
    assert roms.checked_rom(find_game("Big-Saturn")).read_bytes() == image
