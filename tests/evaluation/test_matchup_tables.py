"""The result as players see it."""

import retrorig
from retrorig.evaluation.matchups import ladders, matchups
from retrorig.report.tables import matchup_tables


def ladder(side, beaten, opponent, won):
    found = {"character": "Kaze", "side": side, "opponent": opponent, "won": won}
    return found | {"matches_won": len(beaten), "habits": {"beaten": beaten}}


def test_a_ladder_counts_each_of_its_matches_and_the_worst_lead():
    played = [
        ladder("left", ["Bruno", "Volta"], "Volta", True),
        ladder("right", ["Bruno"], "Volta", False),
        ladder("right", ["Bruno"], "Volta", False),
        ladder("right", [], "Bruno", None),
    ]
    tables = matchup_tables({"ladders": ladders(played), "matchups": matchups(played)})
    assert tables["Ladders, worst first"][1] == [
        ["Kaze", "right", "0 of 3 (0%)", "match 2, Volta (2); match 1, Bruno, out of time (1)"],
        ["Kaze", "left", "1 of 1 (100%)", ""],
    ]
    assert tables["Match-ups, worst first"][1] == [
        ["Kaze", "Volta", "1 of 1 (100%)", "0 of 2 (0%)"],
        ["Kaze", "Bruno", "1 of 1 (100%)", "2 of 3 (67%)"],
    ]


def test_a_real_ladder_names_every_opponent_on_the_way():
    found = retrorig.evaluate("dojo", states="level1", episode="ladder", episodes=1, workers=1)
    assert [(one["played"], one["cleared"]) for one in found["ladders"]] == [(1, 1)]
    wins = {one["opponent"]: one["won"] for one in found["matchups"]}
    assert wins == {"Volta": 2, "Bruno": 1, "Kaze": 1}
    assert found["behaviour"]["wins"]["opponent"]["Volta"] == {"episodes": 2, "won": 2}


def test_eval_shows_where_a_weak_player_falls(cli):
    said = cli("eval", "random", "--states", "level8", "--episode", "ladder", "--episodes", 1)
    assert "match 1, Volta (1)" in said
