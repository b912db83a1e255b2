"""Dojo's match-ups are made from its ROM: by choosing the opponent, and by climbing to it."""

import hashlib
import json
import re
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import DOJO, STREET_FIGHTER

import retrorig
from retrorig import EnvSpec, InputError, make_env
from retrorig.config.matchups import MatchupConfig
from retrorig.games.catalog import find_game
from retrorig.games.states import default_state, find_state
from retrorig.roster.choosing import made_and_chosen

pytestmark = pytest.mark.usefixtures("empty_home")
CAST = ("Kaze", "Volta", "Bruno")
BOOT = '{ until = { address = 0xFFC004, type = ">u2", equals = 0x444F } }'
# As Street Fighter's: nothing in RAM is known to show the menus, and no opponent can be chosen.
BLIND = f'{BOOT}, {{ press = "START, N*30", until = "fight", roster = [{list(CAST)}] }}'


def bare_dojo(one_player=None, more=""):
    """Return Dojo's ROM and profile as a game of its own, with no state at all."""
    folder = Path("Bare-Genesis").resolve()
    folder.mkdir(exist_ok=True)
    for name in ("rom.md", "data.json", "scenario.json"):
        shutil.copy(DOJO / name, folder)
    menus = f"fight.menus.one_player = [{one_player}]" if one_player else ""
    (folder / "profile.toml").write_text(f"extends = '{DOJO}/profile.toml'\n{menus}\n{more}")
    return str(folder)


def listed(cli, game, flags):
    rows = json.loads(cli("states", "list", game, *flags.split(), "--json"))["states"]
    fights = {}
    for row in rows:
        side = "left" if row["p1"]["human"] else "right"
        own, other = (row["p1"], row["p2"])[:: 1 if side == "left" else -1]
        assert not other["human"]
        assert [(one["health"], one["rounds_won"]) for one in (own, other)] == [(176, 0)] * 2
        fights[own["character"], other["character"], side, row["difficulty"]] = row
    assert len(fights) == len(rows)
    return fights


def plays_as(game, state):
    with make_env(EnvSpec(game=game, max_episode_steps=2), state) as env:
        env.reset(seed=0)
        env.step(0)
        result = env.step(0)[-1]["result"]
    return result["character"], result["opponent"], result["side"]


def test_all_18_match_ups_come_from_a_bare_rom_and_only_once(cli, empty_home, monkeypatch):
    game, flags = bare_dojo(), "--character all --opponent all --side either --difficulty 2 8"
    fights = listed(cli, game, flags)
    assert set(fights) == set(product(CAST, CAST, ("left", "right"), (2, 8)))
    assert len(list(empty_home.glob("games/Bare-Genesis/*.state"))) == 18
    assert plays_as(game, "Bruno-vs-Kaze-right@8") == ("Bruno", "Kaze", "right")
    monkeypatch.delattr("retrorig.roster.making.run_isolated")
    assert listed(cli, game, flags) == fights


def test_a_game_that_was_found_before_its_first_state_was_made_has_that_state():
    game = find_game("Dojo-Genesis")
    (name,) = made_and_chosen(game, MatchupConfig(character="Bruno", opponent="Bruno"))
    assert find_state(game, name).path.parent == game.store_folder


def test_a_first_run_that_is_probed_for_its_shapes_finds_the_states_that_it_makes():
    config = retrorig.preset(character="Bruno", opponent="Bruno", difficulty=2, observation="ram")
    assert config.states == ("Bruno-vs-Bruno-left@2",)


def test_later_opponents_are_climbed_to_past_a_bonus_stage(cli):
    game = bare_dojo(BLIND)
    fights = listed(cli, game, "--character Bruno --side either --difficulty 8")
    beaten = {key[:3]: row["ladder_position"] for key, row in fights.items()}
    rungs = list(enumerate(["Volta", "Bruno", "Kaze"]))
    assert beaten == {("Bruno", foe, s): rung for rung, foe in rungs for s in ("left", "right")}
    assert plays_as(game, "Bruno-vs-Kaze-right@8") == ("Bruno", "Kaze", "right")


def test_a_climb_starts_from_a_first_fight_that_is_there_and_may_win_by_knock_out(cli):
    game = bare_dojo('{ press = "MODE", until = "fight" }', "fight.quick_win.timer = 0")
    shutil.copy(DOJO / "level5.state", game)
    assert set(listed(cli, game, "--opponent Bruno")) == {("Kaze", "Bruno", "left", 5)}


def test_a_two_player_state_is_made_for_the_side_that_is_asked_for():
    wanted = MatchupConfig(character="Bruno", opponent="Volta")
    (name,) = made_and_chosen(find_game("Dojo-Genesis"), wanted, side="right", humans=2)
    assert name == "Volta-vs-Bruno-2P"
    assert plays_as("Dojo-Genesis", name) == ("Volta", "Bruno", "left")


@pytest.mark.parametrize(
    ("steps", "more", "cause"),
    [
        (f'{BOOT}, {{ until = "character" }}', "", "at menu step 2, Bruno did not come"),
        (BOOT, "", "no round started within 300 frames"),
        (BLIND.partition(", roster")[0] + "}", "", "was Kaze against Volta on the left"),
        (BLIND.replace("'Volta', 'Bruno'", "'Bruno', 'Volta'"), "", "led from Kaze to Bruno"),
        (BLIND, "fight.quick_win.timer = 0xFFFF", "did not win the round"),
    ],
)
def test_a_walk_that_goes_astray_says_where_and_shows_the_screen(
    cli, empty_home, steps, more, cause
):
    game = bare_dojo(steps, f"fight.rounds.scene_limit_frames = 300\n{more}")
    said = cli("states", "list", game, "--character", "Bruno", "--opponent", "Kaze", status=2)
    assert cause in said
    screen = np.array(Image.open(re.search(r"screen there is (.*)", said)[1]))
    assert screen.shape == (224, 256, 3) and screen.std() > 5
    assert not list(empty_home.glob("games/*/Bruno-vs-Kaze*"))


def test_what_was_made_before_changes_no_later_choice(cli):
    before = listed(cli, "Dojo-Genesis", "--opponent Kaze")
    assert len(listed(cli, "Dojo-Genesis", "--character Bruno --side either")) == 6
    assert listed(cli, "Dojo-Genesis", "--opponent Kaze") == before


@pytest.mark.usefixtures("roster")
def test_a_climb_that_fails_stops_only_a_run_that_asked_for_it():
    game = bare_dojo(BLIND, "fight.quick_win.timer = 0xFFFF\nfight.rounds.scene_limit_frames = 99")
    shutil.copy(DOJO / "level1.state", game)
    with pytest.warns(UserWarning, match="only the opponents that have states"):
        assert len(retrorig.preset(game=game, hardware="cpu").states) == 8
    with pytest.raises(InputError, match="astray"):
        retrorig.preset(game=game, hardware="cpu", opponent="all")


@pytest.mark.usefixtures("roster")
def test_without_its_rom_street_fighter_has_the_fights_that_are_there():
    states = retrorig.preset(game=STREET_FIGHTER, hardware="cpu").states
    assert len(states) == 8 and all("RyuVsGuile" in name for name in states)
    with pytest.raises(InputError, match="roms import"):
        retrorig.preset(game=STREET_FIGHTER, hardware="cpu", character="Ken")


def test_one_command_leads_from_the_rom_of_a_fighter_with_one_character_to_its_levels(cli):
    """The game has a profile and a hash, but no ROM, no state, and nothing that names a player."""
    (folder := Path("states/Solo-Genesis")).mkdir(parents=True)
    rom = (DOJO / "rom.md").read_bytes() + bytes(2)
    Path("solo.md").write_bytes(rom)
    (folder / "rom.sha").write_text(hashlib.sha1(rom).hexdigest())
    for name in ("data.json", "scenario.json"):
        shutil.copy(DOJO / name, folder)
    (folder / "profile.toml").write_text(f"""[fight]
        ram.health = ["health", "enemy_health"]
        ram.timer = {{ address = 0xFF972A, type = ">u2" }}
        rounds.timer_start = 0x9928
        difficulty = [{{ address = 0xFF97B3, values = [0, 1, 2, 3, 4, 5, 6, 7] }}]
        menus.one_player = [{BOOT}, {{ press = "START, N*30", until = "fight" }}]
        menus.two_players = [{BOOT}, {{ press = "START, N*30", until = "fight" }}]
    """)
    flags = "--game solo.md --difficulty 8 --episodes 1 --workers 1 --max-episode-steps 5"
    assert "fighter-vs-fighter-left@8" in cli("eval", "random", *flags.split(), "--json")
    solo = find_game("Solo-Genesis")
    assert [default_state(solo, n) for n in (1, 2)] == [
        f"fighter-vs-fighter-{s}" for s in ("left", "2P")
    ]
    assert "retrorig integrate" in cli("eval", "random", "--game", folder / "rom.sha", status=2)
