import csv
import json
import shutil
from pathlib import Path

import pytest
from support import (
    CLIMB,
    DOJO,
    LEVEL1,
    SHARED,
    STREET_FIGHTER,
    payload_of,
    ram_byte,
    rows,
    with_ram,
)

from retrorig import EnvSpec, InputError, WorkerPool, make_env
from retrorig.games.catalog import STOCK

PUBLIC = SHARED / "sf2-states"
public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="other people's states are not here")
GUILE = STOCK / "stable" / f"{STREET_FIGHTER}-v0" / "Champion.Level1.RyuVsGuile.state"
SIX_BYTES = (0x97B3, 0xFE44, 0x96B9, 0x96BD, 0x96BB, 0x96B7)


def show(cli, *arguments):
    return json.loads(cli("states", "show", *arguments, "--json"))


def ram(path):
    return payload_of(path)[16 : 16 + 0x10000]


@public
def test_public_states_read_as_their_table_says(cli):
    for row in csv.DictReader((PUBLIC / "expected.csv").read_text().splitlines()):
        seen = show(cli, PUBLIC / row.pop("file"))
        found = {key: seen[key] for key in ("difficulty", "timer")}
        found["human_mask"] = seen["p1"]["human"] + 2 * seen["p2"]["human"]
        for player in ("p1", "p2"):
            found |= {f"{player}_{k}": v for k, v in seen[player].items() if k != "human"}
        assert seen["game"] == STREET_FIGHTER
        assert {key: str(value) for key, value in found.items()} | {"source": row["source"]} == row


@public
@pytest.mark.parametrize("stars", range(2, 9))
def test_deriving_gives_the_six_bytes_of_the_real_setting_and_changes_nothing_else(cli, stars):
    source, real = (PUBLIC / f"Champion.Level1.RyuVsRyu.left_star{n}.state" for n in (1, stars))
    cli("states", "derive", source, "--difficulty", stars, "--out", "d.state")
    expected, wanted = bytearray(ram(source)), ram(real)
    for address in SIX_BYTES:
        expected[address ^ 1] = ram_byte(wanted, address)
    assert ram("d.state") == expected


def test_stable_retros_one_state_gives_eight_difficulties_without_the_rom(cli):
    for level in (1, 8):
        seen = show(cli, f"Champion.Level1.RyuVsGuile@{level}")
        assert (seen["difficulty"], seen["p2"]["character"]) == (level, "Guile")
    assert "Guile (CPU)" in cli("states", "list", STREET_FIGHTER)


def test_a_derived_state_is_clean_noted_and_never_overwrites(cli):
    cli("states", "derive", GUILE, "--difficulty", 7, "--out", "hard")
    assert [ram_byte(ram("hard.state"), at) for at in SIX_BYTES] == [6, 6, 128, 128, 136, 8]
    assert len(payload_of("hard.state")) == len(payload_of(GUILE))
    assert not any(payload_of("hard.state")[0x23529:])
    assert json.loads(Path("hard.state.json").read_text())["rom_sha1"].startswith("a5aad1d1")
    again = ("states", "derive", GUILE, "--difficulty", 2, "--out", "hard")
    assert "--force" in cli(*again, status=2)
    cli(*again, "--force")
    assert show(cli, "hard.state")["difficulty"] == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("beaten", "adapting"), [(0, [255, 255, 15]), (2, [0, 0, 0])])
def test_a_later_opponent_gets_the_setting_and_the_floor_only(cli, beaten, adapting):
    source = with_ram(payload_of(DOJO / "level1.state"), 0x96C5, [beaten])
    Path("from.state").write_bytes(source)
    cli("states", "derive", "from.state", "--difficulty", 8, "--out", "hard")
    addresses = (0x97B3, 0xFE44, 0x96B9, 0x96BD, 0x96BB, 0x96B7)
    for address, value in zip(addresses, [7, 7, 255, *adapting], strict=True):
        source = with_ram(source, address, [value])
    assert payload_of("hard.state") == source


def test_states_dropped_in_a_folder_are_dealt_to_workers(cli):
    Path("states/Dojo-Genesis").mkdir(parents=True)
    shutil.copy(DOJO / "level8.state", "states/Dojo-Genesis/rm.state")
    shutil.copy(DOJO / "level1.state", "states/Dojo-Genesis/rm-easy.state")
    states = ("--states", "rm", "rm", "rm-easy", "rm-easy", "--workers", 4)
    cli("train", *states, "--max-episode-steps", 5, "--steps", 20, "--out", "r")
    assert [row["state"] for row in rows("r/episodes.jsonl")] == list(states[1:5])


def test_globs_and_ranges_expand_in_order():
    shutil.copy(DOJO / "level1.state", "a10.state")
    shutil.copy(DOJO / "level2.state", "a9.state")
    with WorkerPool(EnvSpec(), 1) as pool:
        names = [s.name for s in pool.load_states(["level[23]", "./a*", "right@7..8"])]
        assert names == ["level2", "level3", "a9", "a10", "right@7", "right@8"]
        with pytest.raises(InputError, match="means 8 states"):
            pool.set_state(0, "level*")


def test_a_run_on_derived_states_evaluates_on_them(cli):
    cli("train", "--states", "level1@7..8", "--workers", 2, "--steps", 8, "--out", "r")
    summary = json.loads(cli("eval", "r", "--episodes", 1, "--episode", "round", "--json"))
    assert list(summary["states"]) == ["level1@7", "level1@8"]
    assert summary["win_rate"] == 0


@pytest.mark.parametrize(
    ("game", "payload", "cause"),
    [
        ("Dojo-Genesis", payload_of(GUILE), f"is of {STREET_FIGHTER}"),
        ("Dojo-Genesis", LEVEL1, "lacks the game's signature"),
        ("Airstriker-Genesis", payload_of(DOJO / "level1.state"), "is of Dojo-Genesis"),
        ("Dojo-Genesis", payload_of(DOJO / "level1.state")[:70_000].ljust(1036288, b"\0"), "hangs"),
    ],
    ids=["street fighter", "airstriker", "dojo", "zeroed"],
)
def test_a_foreign_or_hanging_state_is_refused_before_training(cli, game, payload, cause):
    Path("x.state").write_bytes(payload)
    assert cause in cli("train", "--game", game, "--states", "x.state", status=2)
    assert cause in cli("states", "import", "x.state", "--game", game, status=2)
    assert not Path("runs").exists()


def test_a_state_is_told_by_its_note_or_its_folder(cli):
    cli("states", "capture", "--game", "Airstriker-Genesis", "--inputs", "B*9", "--out", "a")
    assert show(cli, "a.state")["game"] == "Airstriker-Genesis"
    assert "the note beside it" in cli("train", "--states", "a.state", status=2)
    sonic = min(STOCK.glob("stable/SonicTheHedgehog-Genesis-v0/*.state"))
    printed = cli("train", "--game", "Airstriker-Genesis", "--states", sonic, status=2)
    assert "is of SonicTheHedgehog-Genesis" in printed


def test_street_fighter_without_its_rom_says_what_to_import(cli):
    printed = cli("train", "--game", STREET_FIGHTER, status=2)
    assert "a5aad1d108046d9388e33247610dafb4c6516e0b" in printed
    assert "retrorig roms import" in printed


def test_import_takes_the_good_states_and_names_the_bad(cli, empty_home):
    Path("in").mkdir()
    Path("in/good.state").write_bytes(payload_of(GUILE))
    Path("in/short.state").write_bytes(payload_of(GUILE)[:-9])
    Path("in/unknown.state").write_bytes(LEVEL1)
    printed = cli("states", "import", "in", status=2)
    assert "cut short" in printed
    assert "Name that with --game" in printed
    assert [path.name for path in empty_home.rglob("*.state")] == ["good.state"]
    assert show(cli, "good")["p1"]["character"] == "Ryu"


def test_a_script_plays_both_pads(cli):
    Path("walk.txt").write_text("N*80  # The intro.\nRIGHT+2:RIGHT*10\n", "utf-8-sig")
    cli("states", "capture", "--state", "versus", "--script", "walk.txt", "--out", "moved")
    with make_env(EnvSpec(noop_max_frames=0), "moved.state") as env:
        info = env.reset()[1]
    assert info["x"] > 205
    assert info["enemy_x"] > 307


def test_a_paused_state_is_refused(cli):
    cli("states", "capture", "--inputs", "N*80, START, N", "--out", "paused")
    assert "No round starts" in cli("train", "--states", "paused.state", status=2)


def test_a_climb_saves_a_state_at_each_new_opponent(cli):
    cli(*CLIMB.split()[1:])
    seen = [show(cli, path) for path in sorted(Path("ladder").glob("*.state"))]
    assert [state["ladder_position"] for state in seen] == [1, 2, 3]
    assert all(state["name"].endswith(state["p2"]["character"]) for state in seen)
