import json

import pytest
from support import SHARED, STREET_FIGHTER

import retrorig
from retrorig import InputError
from retrorig.config.matchups import MatchupConfig
from retrorig.games.catalog import find_game
from retrorig.store.run import Run
from retrorig.tasks.matchups import choose_states


def chosen(game="Dojo-Genesis", among=(), **wanted):
    return choose_states(find_game(game), MatchupConfig(**wanted), among)


@pytest.mark.parametrize(
    ("wanted", "states"),
    [
        ({"character": "BRUNO"}, ["as-bruno"]),
        ({"opponent": "kaze"}, ["as-volta", "right-vs-kaze", "vs-kaze"]),
        ({"difficulty": "6..8"}, ["level6", "level7", "level8"]),
        (
            {"character": "Kaze", "opponent": ["Bruno", "Volta"], "difficulty": [2, "3"]},
            ["vs-bruno@2", "level2", "vs-bruno@3", "level3"],
        ),
    ],
)
def test_states_are_chosen_by_their_bytes_and_missing_levels_derived(wanted, states):
    assert chosen(**wanted) == states


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"character": "Bruno", "opponent": "Kaze"}, r"(?s)Bruno against Volta: level 1.*F2"),
        ({"opponent": "Vota"}, "Did you mean Volta"),
        ({"difficulty": 9}, "Use 1 to 8"),
        ({"difficulty": "hard"}, "difficulty"),
        ({"game": "Airstriker-Genesis", "difficulty": 1}, "need a fighter"),
    ],
)
def test_a_fight_that_is_not_at_hand_is_refused_with_those_that_are(wanted, cause):
    with pytest.raises(InputError, match=cause):
        chosen(**wanted)


def test_a_missing_match_up_among_others_is_a_warning():
    with pytest.warns(UserWarning, match="Bruno against Kaze"):
        assert chosen(character="Bruno", opponent=["Kaze", "Volta"]) == ["as-bruno"]


def test_a_run_stores_the_states_that_it_chose_and_eval_chooses_afresh(cli):
    brief = {"workers": 2, "steps": 2, "buffer_size": 400, "hidden_units": 8}
    run = retrorig.train(brief, opponent="Bruno", difficulty="2..3").path
    config = Run.open(run).settings()
    assert (config["states"], config["opponent"]) == (["vs-bruno@2", "vs-bruno@3"], [])
    flags = "--character volta --episodes 1 --max-episode-steps 2 --json"
    assert list(json.loads(cli("eval", run, *flags.split()))["states"]) == ["as-volta"]
    (row,) = json.loads(cli("states", "list", "--character", "Bruno", "--json"))["states"]
    assert row["name"] == "as-bruno"


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared states")
def test_street_fighters_names_may_be_spelt_in_any_way():
    among = [f"{SHARED}/sf2-stages/*.state"]
    found = chosen(STREET_FIGHTER, among, character="ryu", opponent=["chun li", "M. Bison"])
    assert [name.rpartition("/")[2] for name in found] == [
        "ryuVSchunli.state",
        "Champion.Level12.RyuVsBison.state",
    ]
