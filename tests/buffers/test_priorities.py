import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrorig.buffers.priorities import Priorities, SumTree
from retrorig.config.learner import LearnerConfig

NONE = np.zeros(0, int)


@given(st.sampled_from([1, 5, 128, 129, 20_000]), st.integers(0, 999))
def test_the_tree_finds_what_a_running_sum_does(size, seed):
    rng, tree, plain = np.random.default_rng(seed), SumTree(size), np.zeros(size)
    for _ in range(3):
        indices = np.unique(rng.integers(size, size=50))
        plain[indices] = values = rng.random(len(indices)) * 10.0 ** rng.integers(-3, 3)
        tree.set(indices, values)
    shares = rng.random(200)
    expected = np.searchsorted(plain.cumsum(), shares * plain.sum(), "right")
    assert tree.find(shares).tolist() == expected.tolist()
    assert plain[tree.find(np.array([0.0, 1.0]))].all()


def test_draws_and_weights_follow_the_errors_and_a_new_item_starts_highest():
    config = LearnerConfig(prioritized=True, priority_exponent=0.5, importance_exponent=1)
    priorities = Priorities(300, config, np.random.default_rng(0))
    assert priorities.draw(1) is None
    priorities.replace(NONE, np.array([3, 200, 299]))
    assert priorities.draw(3)[0].tolist() == [3, 200, 299]
    priorities.update(priorities.drawn, np.array([1, 16, 9]) - 1e-3)
    priorities.replace(np.array([299]), np.array([7]))
    priorities.update(np.array([299]), np.ones(1))  # It has gone meanwhile.
    drawn, weights = priorities.draw(900)
    assert dict(zip(*np.unique(drawn, return_counts=True), strict=True)) == {
        3: 100,
        7: 400,
        200: 400,
    }
    assert dict(zip(drawn, weights, strict=True)) == pytest.approx({3: 1, 7: 0.25, 200: 0.25})
