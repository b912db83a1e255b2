import json
from collections import Counter

import numpy as np
import pytest

from retrorig import Config, InputError, preset
from retrorig.matchmaking.build import make_matchmaker
from retrorig.selfplay.members import Members
from retrorig.store.run import exploiter_name, snapshot_name

WON, LOST = {"won": True, "return": 0}, {"won": False, "return": 0}
A, B, C = map(snapshot_name, (10, 20, 30))


def make(steps=(), guests=(), seed=0, **settings):
    opponents = Members(Config(self_play=True, **settings), guests, np.random.default_rng(seed))
    for step in steps:
        opponents.admit(step)
    return opponents


def shares(choose):
    return {name: n / 3000 for name, n in Counter(choose() for _ in range(3000)).items()}


def test_random_play_stands_in_only_until_somebody_joins():
    assert make().names == ["random"]
    assert make([10]).names == [A]
    assert make([10], ["guest"]).names == ["guest", A]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("latest", {C: 1}),
        ("uniform", {A: 1 / 3, B: 1 / 3, C: 1 / 3}),
        ("adaptive", {A: 0.1, B: 0.1 + 1.4 / 3, C: 0.1 + 0.7 / 3}),
    ],
)
def test_each_rule_draws_as_it_says(rule, expected):
    opponents = make([10, 20, 30], opponents=rule, floor_share=0.3)
    for name, result in ((A, WON), (B, LOST), (C, WON), (C, LOST)):
        opponents.report(name, result)
    assert shares(opponents.choose) == pytest.approx(expected, abs=0.03)


def test_snapshots_come_by_steps_and_are_thinned_evenly_around_the_newest():
    opponents, taken = make(snapshot_every_steps=100, max_snapshots=8), []
    for step in range(16, 20_001, 16):
        if opponents.snapshot_due(step):
            opponents.admit(step)
            taken.append(step)
            assert opponents.snapshots[-1] == snapshot_name(step)
    assert [step // 100 for step in taken] == list(range(1, 201))
    kept = opponents.state_dict()["snapshot_steps"]
    assert len(kept) == 8
    assert max(np.diff([0, *kept])) < 2 * 20_000 / 8
    assert make([10, 20], max_snapshots=1).names == [B]


def test_by_win_rate_a_snapshot_waits_for_enough_games_since_the_last():
    opponents, due = make(snapshot_win_rate=0.75, snapshot_every_steps=0, recent_episodes=4), []
    for result in (WON, WON, LOST, LOST, WON, WON, WON):
        opponents.report("random", result)
        due.append(opponents.snapshot_due(10**6))
    assert due == [False] * 6 + [True]
    opponents.admit(10**6)
    assert not opponents.snapshot_due(10**6)


def test_a_restored_league_draws_as_the_original():
    original, restored = make([10, 20, 30]), make(seed=1)
    original.report(A, WON)
    restored.load_state_dict(json.loads(json.dumps(original.state_dict())))
    assert [restored.choose() for _ in range(50)] == [original.choose() for _ in range(50)]


def test_the_cpus_share_of_games_goes_through_its_own_matchmaker():
    league = {"self_play": True, "versus_states": ["v", "w"], "cpu_share": 0.4}
    config = Config(states=["a", "b"], matchmaker="weighted", weights=[3, 1], **league)
    mixed = make_matchmaker(config, np.random.default_rng(0))
    expected = {"a": 0.3, "b": 0.1, "v": 0.3, "w": 0.3}
    assert shares(lambda: mixed.choose(0, 0)) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cpu_share": 0.5}, "without self_play or against"),
        ({"against": "random", "max_snapshots": 3}, "without self_play"),
        ({"self_play": True, "snapshot_every_steps": 0}, "no snapshot would join"),
    ],
)
def test_settings_without_effect_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        preset(hardware="cpu", **settings)


def test_an_exploiter_is_trained_on_until_it_wins_and_the_newest_four_stay():
    members = make(exploiter_every_steps=10)
    assert [members.exploiter_due(step) for step in (9, 10)] == [False, True]
    sources = []
    for step, win_rate in zip(range(10, 80, 10), (0.2, 0.7, 1, 1, 0.6, 1, 0), strict=True):
        sources.append(members.exploiter_to_go_on)
        members.admit_exploiter(step, win_rate)
    assert sources == [None, exploiter_name(10), None, None, None, exploiter_name(50), None]
    assert members.names == [exploiter_name(step) for step in (30, 40, 60, 70)]
    assert [members.exploiter_due(step) for step in (79, 80)] == [False, True]


def test_new_self_play_runs_meet_the_dummy_however_often_they_beat_it():
    settings = preset(self_play=True, hardware="cpu").league
    members = make([10], dummy_share=settings.dummy_share)
    for _ in range(30):
        members.report("training dummy", WON)
    assert shares(members.choose) == pytest.approx({A: 0.85, "training dummy": 0.15}, abs=0.03)
