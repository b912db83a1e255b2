import json
from pathlib import Path

import pytest
from support import SHARED, STREET_FIGHTER

import retrorig
from retrorig import Config, InputError
from retrorig.config.matchups import MatchupConfig
from retrorig.games.catalog import find_game
from retrorig.games.roms import atari_roms, import_roms
from retrorig.roster.choosing import with_chosen_states
from retrorig.store.run import Run
from retrorig.tasks.matchups import choose_states, describe_starts
from retrorig.tasks.opening import open_game
from retrorig.training.starts import with_named_states, with_versus_apart

BRIEF = {"workers": 1, "steps": 2, "buffer_size": 400, "hidden_units": 8}
pytestmark = pytest.mark.usefixtures("empty_home")  # No state that another test made is there.
OTHERS = ["as-bruno", "as-volta", "right", "right-vs-kaze", "vs-bruno", "vs-kaze"]


def chosen(game="Dojo-Genesis", among=(), side="auto", **wanted):
    return choose_states(find_game(game), MatchupConfig(**wanted), among, side)


def starts(**settings):
    config = retrorig.preset(hardware="cpu", **settings)
    game = open_game(config.env)
    config = with_versus_apart(config, game) if config.league.active else config
    return with_named_states(config, game)[0], game


@pytest.mark.parametrize(
    ("wanted", "states"),
    [
        ({"character": "BRUNO"}, ["as-bruno"]),
        ({"opponent": "kaze"}, ["as-volta", "right-vs-kaze", "vs-kaze"]),
        ({"opponent": "kaze", "side": "left"}, ["as-volta", "vs-kaze"]),
        ({"difficulty": 6}, ["level6", *(f"{name}@6" for name in OTHERS)]),
        ({"character": "all", "opponent": "All", "difficulty": 1}, ["level1", *OTHERS]),
        ({"difficulty": 8, "side": "right"}, ["right@8", "right-vs-kaze@8"]),
        ({"among": ["level*"], "difficulty": 8}, ["level8"]),
        (
            {"character": "Kaze", "opponent": ["Bruno", "Volta"], "difficulty": [3, "2"]},
            ["level2", "right@2", "vs-bruno@2", "level3", "right@3", "vs-bruno@3"],
        ),
    ],
)
def test_every_fitting_match_up_is_chosen_once_at_each_level(wanted, states):
    assert [Path(name).name.replace(".state", "") for name in chosen(**wanted)] == states


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        (
            {"character": "Bruno", "opponent": "Kaze"},
            r"(?s)fits Bruno against Kaze.*Bruno against Volta on the left at level 1.*F2",
        ),
        ({"character": "Bruno", "opponent": ["Kaze", "Volta"]}, "fits Bruno against Kaze"),
        ({"character": ["Kaze", "Volta"], "side": "right"}, "Volta against anybody on the right"),
        ({"character": "Bruno", "side": "either"}, "no effect"),
        ({"among": ["versus"], "difficulty": 2}, "against the CPU"),
        ({"opponent": "Vota"}, "Did you mean Volta"),
        ({"difficulty": 9}, "Use 1 to 8"),
        ({"difficulty": "hard"}, "difficulty"),
        ({"game": "Airstriker-Genesis", "difficulty": 1}, "need a fighter"),
    ],
)
def test_a_fight_that_is_not_at_hand_is_refused_with_those_that_are(wanted, cause):
    with pytest.raises(InputError, match=cause):
        chosen(**wanted)


def test_a_missing_pair_of_characters_who_both_fight_is_a_warning():
    with pytest.warns(UserWarning, match="has Bruno against Kaze.$"):
        found = chosen(character=["Bruno", "Kaze"], opponent=["Kaze", "Volta"], difficulty=1)
    assert found == ["level1", "as-bruno", "right", "right-vs-kaze", "vs-kaze"]


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        ({}, ["Kaze against Volta on the left at level 1"]),
        ({"side": "right"}, ["Kaze against Volta on the right at level 1"]),
        ({"side": "either"}, ["Kaze against Volta on either side at level 1"]),
        (
            {"character": ["Kaze", "Volta"], "side": "either", "difficulty": [1, "3..5"]},
            [
                "Kaze against Volta, Kaze, Bruno on either side at levels 1, 3 to 5",
                "Volta against Kaze, Bruno, Volta on either side at levels 1, 3 to 5",
            ],
        ),
        (
            {"self_play": True},
            ["Kaze against Kaze with 2 players", "Kaze against Volta on the left at levels 5 to 8"],
        ),
        (
            {"self_play": True, "side": "right"},
            [
                "Kaze against Kaze with 2 players",
                "Kaze against Volta on the right at levels 5 to 8",
            ],
        ),
        ({"against": "random", "side": "right"}, ["Kaze against Kaze with 2 players"]),
        ({"as_fight": False, "opponent": "Kaze"}, ["as-volta", "vs-kaze"]),
        ({"game": "Airstriker-Genesis"}, ["Level1"]),
    ],
)
def test_a_run_says_who_fights_whom_on_which_side_and_at_which_levels(settings, phrases):
    assert describe_starts(*starts(**settings)) == phrases


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("train --states level1 --side either", "no effect"),
        ("train --states level1 right --side right", "on the right in"),
        ("train --stages 0:level1 --side either", "no effect"),
        ("train --side right --eval-states level2", "level2"),
        ("train --self-play --cpu-share 0 --difficulty 3", "cpu_share"),
        ("eval random --states level1 --side either", "no effect"),
        ("watch random --states right --side left", "on the left in"),
        ("preview --states as-bruno --character Bruno --side either", "no effect"),
    ],
)
def test_a_side_or_chooser_that_can_do_nothing_is_refused_and_nothing_is_written(cli, flags, cause):
    assert cause in cli(*flags.split(), status=2)
    assert not list(Path().iterdir())


def test_a_game_with_no_states_on_the_right_refuses_either():
    list(import_roms(rom for rom in atari_roms() if rom.stem == "boxing"))
    with pytest.raises(InputError, match="no effect"):
        starts(game="Boxing-Atari2600", side="either")


def test_a_stored_either_keeps_its_states_and_a_stated_one_finds_the_other_side():
    stored = Config(**starts(states="level4")[0].replace(side="either").flat())
    for stated in ((), ["states"], stored.given()):
        assert with_chosen_states(stored, stated).states == ("level4",)
    assert with_named_states(stored, open_game(stored.env))[0].states == ("level4",)
    assert with_chosen_states(stored, ["side"]).states[1:] == ("right@4",)


def test_a_run_stores_the_states_that_it_chose_and_eval_chooses_afresh(cli):
    run = retrorig.train(BRIEF, opponent="Bruno", difficulty="2..3").path
    config = Run.open(run).settings()
    assert [Path(state).stem for state in config["states"]] == ["vs-bruno@2", "vs-bruno@3"]
    assert config["opponent"] == []
    flags = "--character volta --opponent kaze --episodes 1 --max-episode-steps 2 --json"
    assert list(json.loads(cli("eval", run, *flags.split()))["states"]) == ["as-volta@3"]
    flags = "--character Bruno --opponent Volta --json"
    (row,) = json.loads(cli("states", "list", *flags.split()))["states"]
    assert row["name"] == "as-bruno"


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared states")
def test_street_fighters_names_may_be_spelt_in_any_way():
    among = [f"{SHARED}/sf2-stages/*.state"]
    found = chosen(STREET_FIGHTER, among, character="ryu", opponent=["chun li", "M. Bison"])
    assert [name.rpartition("/")[2] for name in found] == [
        "Champion.Level12.RyuVsBison.state",
        "ryuVSchunli.state",
    ]


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared states")
@pytest.mark.filterwarnings("error:.*opponent")
def test_street_fighter_has_each_of_ryus_fights_at_level_8(cli, empty_home):
    cli("states", "import", SHARED / "sf2-stages", "--game", STREET_FIGHTER)
    flags = ("--character", "Ryu", "--difficulty", 8, "--json")
    rows = json.loads(cli("states", "list", STREET_FIGHTER, *flags))["states"]
    assert [row["difficulty"] for row in rows] == [8] * 9
    assert len({row["p2"]["character"] for row in rows}) == 9
