"""The level that follows a person, on a toy duel. tools/bench_ui.py measures it on Dojo."""

import numpy as np
import pytest

from retrorig.ui.strength import Handicap

IDLE, BEST, ACTIONS = 0, 1, 10


def rounds_won(strength, hit_chances, persons_chance):
    """Return the agent's share of 80 rounds, in which each of its actions hits with its chance."""
    handicap, rng, won = Handicap(strength, ACTIONS, IDLE, seed=0), np.random.default_rng(0), 0
    for _ in range(80):
        handicap.begin_round()
        own = other = 20
        while own > 0 and other > 0:
            other -= rng.random() < hit_chances[handicap.change(BEST)]
            own -= rng.random() < persons_chance
            handicap.note_lead((own - other) / 20)
        handicap.note_round(own > other)
        won += own > other
    return won / 80


@pytest.mark.parametrize(
    ("hit_chances", "persons_chance", "at_full"),
    [
        ([0, 0.4, *[0.1] * 8], 0.2, 1),  # A fair player.
        ([0, 0.4, *[0.1] * 8], 0.04, 1),  # One who loses to random play.
        ([0, 0.1, *[0.05] * 7, 0.6], 0.25, 0),  # A strong one, with no answer to the last move.
    ],
)
def test_following_evens_out_rounds_that_are_one_sided_at_full_strength(
    hit_chances, persons_chance, at_full
):
    assert rounds_won("full", hit_chances, persons_chance) == pytest.approx(at_full, abs=0.05)
    assert 0.35 <= rounds_won("follow", hit_chances, persons_chance) <= 0.65


def test_the_fixed_strengths_change_their_share_of_decisions_whatever_the_score():
    for strength, share in (("full", 0), ("human", 0), ("weaker", 0.3), ("weakest", 0.6)):
        handicap = Handicap(strength, ACTIONS, IDLE, seed=0)
        handicap.note_round(agent_won=True)
        handicap.note_lead(0.9)
        changed = np.mean([handicap.change(BEST) != BEST for _ in range(2000)])
        assert changed == pytest.approx(share * (ACTIONS - 1) / ACTIONS, abs=0.03)
