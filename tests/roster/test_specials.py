"""Specials are tried on Dojo, by a profile whose timings are wrong on purpose."""

import shutil
import tomllib
from pathlib import Path

import pytest
from support import DOJO

import retrorig
from retrorig import EnvSpec, make_env
from retrorig.fight.specials import nearby_timings
from retrorig.games.catalog import find_game
from retrorig.games.known_moves import read_moves
from retrorig.games.profiles import read_profile
from retrorig.store.config_file import read_config

pytestmark = pytest.mark.usefixtures("empty_home")
WRONG = """
extends = "Dojo-Genesis/profile.toml"
[fight.characters]
Kaze.specials.fireball = "D*20, DF*20, F+HP"
Kaze.specials.spin_kick = "DB*70, U+LK"
Volta.specials.wave = "DB*25, F+HP"
Bruno.specials = { slam = "LP", flurry = "MP", haymaker = "LK" }
"""


@pytest.fixture
def wrong():
    (profile := Path("states/Dojo-Genesis/profile.toml")).parent.mkdir(parents=True)
    profile.write_text(WRONG)
    return profile


def comes_out(state, slot, **settings):
    """Ask for a special eight times, of which the CPU will interrupt some."""
    spec = EnvSpec(actions=["N", f"special{slot}"], max_episode_steps=120, **settings)
    with make_env(spec, state) as env:
        env.reset(seed=0)
        steps = [env.step(int(step % 15 == 0)) for step in range(120)]
    return steps[-1][-1]["result"]["specials"] > 0


def remembered(home):
    return [read_moves(path) for path in sorted(home.glob("moves/*/*.json"))]


def test_a_charge_that_is_too_short_is_lengthened_once(wrong, empty_home, capfd, monkeypatch):
    assert not comes_out("as-volta", 1, try_specials=False)
    assert comes_out("as-volta", 1)
    assert 'wave comes out as "DB*50, F+HP*2"' in capfd.readouterr().err
    monkeypatch.delattr("retrorig.fight.cast.try_specials")
    assert comes_out("as-volta", 1)
    assert not capfd.readouterr().err


def test_a_slow_motion_is_quickened_and_a_move_that_cannot_work_gives_up_its_slot(
    wrong, empty_home
):
    assert [comes_out("right", slot, try_specials=False) for slot in (1, 2, 3)] == [0, 1, 0]
    assert all(comes_out("right", slot) for slot in (1, 2, 3))
    (moves,) = remembered(empty_home)
    assert (moves.specials["uppercut"], moves.specials["spin_kick"]) == ("F, D, DF+HP", "fireball")


def test_where_nothing_comes_out_the_profiles_moves_stay(wrong, empty_home, capfd):
    assert not comes_out("as-bruno", 1)
    assert "No special of Bruno was confirmed" in capfd.readouterr().err
    assert list(remembered(empty_home)[0].specials.values()) == ["LP", "MP", "LK"]


@pytest.mark.parametrize("state", ["level8", "right@8", "versus", "as-volta@8", "as-bruno@8"])
def test_dojos_own_moves_are_all_confirmed_as_they_are(empty_home, state):
    with make_env(EnvSpec(), state) as env:
        env.reset(seed=0)
    (moves,) = remembered(empty_home)
    cast = read_profile(find_game("Dojo-Genesis")).fight.characters.values()
    assert not moves.notes and moves.specials in [character.specials for character in cast]


def test_a_run_says_which_moves_it_plays_and_keeps_them(wrong, empty_home, capfd):
    brief = {"workers": 1, "steps": 2, "buffer_size": 400, "hidden_units": 8}
    retrorig.train(brief, states="as-volta", out="r")
    assert "specials:  Volta's wave comes out" in capfd.readouterr().err
    copy = Path("r/game/Dojo-Genesis")
    cast = tomllib.loads((copy / "profile.toml").read_text())["fight"]["characters"]
    assert cast["Volta"]["settled"] and "settled" not in cast["Kaze"]
    shutil.rmtree(empty_home)
    assert comes_out("as-volta", 1, integration=copy)
    assert not remembered(empty_home)


def test_a_run_of_an_earlier_release_keeps_the_profiles_moves():
    stored = DOJO.parents[1] / "tests/release/runs/dqn/config.toml"
    assert not read_config(stored).env.fight.try_specials


def test_the_nearest_timings_come_first():
    timings = nearby_timings("DB*70, F+HP", read_profile(find_game("Dojo-Genesis")).fight)
    assert timings[:3] == ["DB*75, F+HP*2", "DB*60, F+HP*2", "DB*90, F+HP*2"]
    assert "DB*70, F+HP*2" not in timings and "DB*120, F+HP*6" in timings
