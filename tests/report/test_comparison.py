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
    ],
)
def test_thin_evidence_gives_no_winner(one, other, settings, why):
    winner, said = verdict(ranked(runs(one) + runs(other, **settings)))
    assert winner is None
    assert why in said
