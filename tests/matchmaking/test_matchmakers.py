import json
from collections import Counter

import numpy as np
import pytest

from retrorig import Config, InputError
from retrorig.matchmaking.build import make_matchmaker

WON, LOST = {"won": True, "return": 0}, {"won": False, "return": 0}
KINDS = {
    "fixed": {},
    "weighted": {"weights": [1, 2, 3]},
    "stages": {"stages": ["0:a,b,c", "30:c"]},
    "ladder": {"ladder_episodes": 2},
    "adaptive": {},
}


def make(kind, seed=0, **settings):
    config = Config(**{"matchmaker": kind, "states": list("abc"), "workers": 2} | settings)
    return make_matchmaker(config, np.random.default_rng(seed))


def shares(matchmaker):
    drawn = Counter(matchmaker.choose(0, 0) for _ in range(3000))
    return [drawn[state] / 3000 for state in "abc"]


def test_a_list_that_fits_stays_put_and_a_longer_one_goes_round():
    fits, longer = make("fixed", workers=4), make("fixed")
    assert ["".join(fits.choose(w, 0) for w in range(4)) for _ in range(2)] == ["abca"] * 2
    assert ["".join(longer.choose(w, 0) for w in range(2)) for _ in range(3)] == ["ab", "ca", "bc"]


def test_draws_follow_the_weights():
    assert shares(make("weighted", weights=[1, 0, 3])) == pytest.approx([0.25, 0, 0.75], abs=0.03)


def test_a_stage_begins_at_its_step():
    stages = make("stages", stages=["0:a", {"from_step": 100, "states": ["b", "c"]}])
    assert [stages.choose(1, step) for step in (0, 99, 100, 10**9)] == list("aacc")


def test_each_worker_climbs_and_falls_by_its_own_results_on_its_own_rung():
    ladder = make("ladder")

    def after(state, *results):
        for result in results:
            ladder.report(0, state, result)
        return ladder.choose(0, 0)

    assert after("a", LOST, LOST, LOST, LOST, WON, WON) == "a"
    assert after("a", WON) == "b"
    assert after("a", *[WON] * 9) == "b"
    assert after("b", WON, LOST, WON, LOST) == "b"
    assert after("b", LOST) == "a"
    assert ladder.choose(1, 0) == "a"


def test_without_winners_the_ladder_goes_by_return_and_stops_at_the_top():
    ladder, seen = make("ladder", win_return=100, ladder_episodes=1), []
    for score in (99, 100, 500, 500, 0):
        ladder.report(0, ladder.choose(0, 0), {"return": score})
        seen.append(ladder.choose(0, 0))
    assert seen == list("abccb")


def test_adaptive_favours_losses_and_keeps_a_floor():
    adaptive = make("adaptive", floor_share=0.3)
    for state, result in (("a", WON), ("b", WON), ("b", LOST)):
        adaptive.report(0, state, result)
    expected = [0.1, 0.1 + 0.7 / 3, 0.1 + 1.4 / 3]
    assert adaptive.chances() == pytest.approx(expected)
    assert shares(adaptive) == pytest.approx(expected, abs=0.03)


def test_without_winners_adaptive_favours_low_returns():
    adaptive = make("adaptive", floor_share=0.3)
    for state, score in zip("abc", (-10, 0, 10), strict=True):
        adaptive.report(0, state, {"return": score})
    assert adaptive.chances() == pytest.approx([0.1 + 1.4 / 3, 0.1 + 0.7 / 3, 0.1])


@pytest.mark.parametrize("kind", KINDS)
def test_a_restored_matchmaker_goes_on_as_the_original(kind):
    def play(matchmaker, steps):
        for step in steps:
            yield (state := matchmaker.choose(step % 2, step))
            matchmaker.report(step % 2, state, WON if step % 7 else LOST)

    original, restored = (make(kind, seed, **KINDS[kind]) for seed in (0, 1))
    list(play(original, range(11)))
    restored.load_state_dict(json.loads(json.dumps(original.state_dict())))
    assert list(play(restored, range(11, 60))) == list(play(original, range(11, 60)))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"stages": ["5:a"]}, "start at step 0"),
        ({"stages": ["a"]}, "STEP:STATE"),
        ({"stages": [{"states": ["a"]}]}, "lacks from_step"),
        ({"matchmaker": "stages"}, "give stages"),
        ({"matchmaker": "ladder", "weights": [1]}, "weighted"),
        ({"weights": [0, 0]}, "above 0"),
        ({"promote_at": 0.2}, "below promote_at"),
    ],
)
def test_settings_that_disagree_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Config(**settings)
