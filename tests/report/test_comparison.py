from dataclasses import replace

import pytest

from retrorig.report.comparison import Logs, ranked, verdict


def runs(returns, **settings):
    figures = {"step": 9, "source": "train", "episodes": 100, "win_rate": None, "std_return": 1}
    return [
        Logs(
            f"r{seed}",
            {"game": "G", "seed": seed} | settings,
            [{"step": 9}],
            [],
            [figures | {"mean_return": one}],
        )
        for seed, one in enumerate(returns)
    ]


def test_seeds_are_grouped_and_get_students_interval():
    best, other = ranked(runs([1, 2, 3], gamma=0.5) + runs([10, 11, 12], gamma=0.9))
    assert (best.name, len(other.runs)) == ("gamma = 0.9", 3)
    assert best.interval == pytest.approx((11 - 4.303 / 3**0.5, 11 + 4.303 / 3**0.5), abs=1e-3)
    assert verdict([best, other]) == (best, "The winner is gamma = 0.9.")


@pytest.mark.parametrize(
    ("one", "other", "settings", "why"),
    [
        ([1, 5, 9], [4, 6, 11], {"gamma": 1}, "too thin to tell"),
        ([5, 5, 5], [5.1, 5.1, 5.1], {"gamma": 1}, "too thin to tell"),
        ([1], [99], {"gamma": 1}, "one seed"),
        ([1, 2, 3], [97, 98, 99], {"game": "H"}, "game differs"),
        ([1, 2, 3], [97, 98, 99], {"max_episode_steps": 9}, "max_episode_steps differs"),
        ([1, 2, 3], [97, 98, 99], {"dealt_weight": 9}, "dealt_weight differs"),
        ([1, 2, 3], [97, 98, 99], {"sticky_probability": 0.2}, "sticky_probability differs"),
        ([1, 2, 3], [97, 98, 99], {"gamma": 1, "seed": 0}, "one seed"),
    ],
)
def test_thin_evidence_gives_no_winner(one, other, settings, why):
    winner, said = verdict(ranked(runs(one) + runs(other, **settings)))
    assert winner is None
    assert why in said


def test_a_scenario_that_was_edited_makes_another_group_and_no_winner():
    both = runs([1, 2, 3]) + runs([97, 98, 99])
    groups = ranked([replace(run, scenario_checksum=n // 3) for n, run in enumerate(both)])
    assert [group.mean for group in groups] == [98, 2]
    assert "the scenario's file differs" in verdict(groups)[1]


def test_scores_come_from_the_states_that_all_have_played_or_else_from_the_sweep():
    one, other = runs([1], gamma=0.5) + runs([2], gamma=0.9)
    fuller = {"source": "eval", "as_trained": True, "episodes": 999, "states": {"a": {}}}
    one.evaluations.append(one.evaluations[0] | fuller | {"mean_return": 50})
    assert [group.mean for group in ranked([one, other])] == [2, 1]
    assert ranked([one])[0].mean == 50
    one.evaluations.append(one.evaluations[1] | {"episodes": 2, "mean_return": 7})
    groups = ranked([replace(one, swept=7), other])
    assert groups[0].mean == 7
    assert "the set of states differs" in verdict(groups)[1]
