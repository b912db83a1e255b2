import itertools
import json
import random
from pathlib import Path

import numpy as np
import pytest

from retrorig import InputError
from retrorig.selfplay.ratings import Standings

TRUE = {"random": 0, "a": 100, "b": 250, "c": 300, "cpu-1": 450, "cpu-2": 700}


def simulate(seed, count):
    """As in a real league, the CPU's levels never meet."""
    rng, games = random.Random(seed), []
    for one, two in itertools.combinations(TRUE, 2):
        chance = 1 / (1 + 10 ** ((TRUE[two] - TRUE[one]) / 400))
        for _ in range(0 if one.startswith("cpu") else count):
            games.append((one, two, "agent" if rng.random() < chance else "opponent"))
    return games


def test_ratings_recover_known_strengths():
    ratings = Standings.of(simulate(0, 2000), {}).ratings
    assert {name: rating for name, (rating, _) in ratings.items()} == pytest.approx(TRUE, abs=20)
    assert list(ratings) == list(TRUE)[::-1]


def test_the_intervals_cover_the_truth_95_times_in_100():
    covered = []
    for seed in range(300):
        ratings = Standings.of(simulate(seed, 30), {}).ratings
        errors = np.array([ratings[name][0] - truth for name, truth in TRUE.items()])
        covered += list(abs(errors - errors.mean()) <= [ratings[name][1] for name in TRUE])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_the_order_of_the_games_changes_nothing():
    games = simulate(1, 7)
    shuffled = random.Random(0).sample(games, len(games))
    assert Standings.of(shuffled, {}).as_json() == Standings.of(games, {}).as_json()


def test_three_points_in_four_are_191_elo_whoever_is_on_the_left_and_a_draw_is_half():
    games = [("a", "random", "agent"), ("random", "a", "opponent")]
    games += [("a", "random", "draw"), ("random", "a", None)]
    standings = Standings.of(games * 500, {})
    assert (standings.share("a", "random"), standings.share("a", "a")) == (0.75, None)
    assert standings.ratings["a"][0] == pytest.approx(190.8, abs=0.2)


def test_a_player_who_never_loses_has_a_finite_rating_and_a_wide_interval():
    rating, margin = Standings.of([("a", "random", "agent")] * 10, {}).ratings["a"]
    assert 400 < rating < 1500
    assert margin > 300


def test_the_file_of_format_1_opens_and_others_are_refused():
    pairing = {"player": "a", "rival": "random", "wins": 3, "draws": 0, "losses": 1}
    stored = {"format_version": 1, "players": {"a": {"run": "a", "step": 5}}, "pairings": [pairing]}
    (path := Path("league.json")).write_text(json.dumps(stored))
    standings = Standings.read(path)
    assert (standings.share("a", "random"), standings.origins) == (0.75, {"a": ("a", 5)})
    for change, cause in (({"format_version": 2}, "Upgrade"), ({"pairings": []}, "damaged")):
        path.write_text(json.dumps(stored | change))
        with pytest.raises(InputError, match=cause):
            Standings.read(path)
