import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrorig import InputError, Step
from retrorig.memory.frames import FrameStore
from retrorig.memory.transitions import TransitionMemory
from retrorig.records import FEATURES, PIXELS


def play(memory, rng, workers, stack, steps, end_chance):
    """Feeds frames that are their own serial numbers; returns a naive list of stacks per worker."""
    serial = iter(range(1, 10**6))
    stacks = [[next(serial)] * stack for _ in range(workers)]
    lanes = [[] for _ in range(workers)]
    memory.start({FEATURES: np.float32(stacks)})
    for _ in range(steps):
        actions, rewards = rng.integers(5, size=workers), rng.normal(size=workers)
        ended, terminal = rng.random(workers) < end_chance, rng.random(workers) < 0.5
        finals = [None] * workers
        for w in range(workers):
            after = [*stacks[w][1:], next(serial)]
            lanes[w].append((stacks[w], actions[w], rewards[w], after, ended[w], terminal[w]))
            stacks[w] = [next(serial)] * stack if ended[w] else after
            finals[w] = np.float32(after) if ended[w] else None
        step = Step(np.float32(stacks), rewards, ended & terminal, ended & ~terminal, finals, [])
        memory.add(actions, step)
    return lanes


def naive_transition(lane, start, n_step, gamma):
    total, discount = 0, 1
    for _, _, reward, after, ended, terminal in lane[start : start + n_step]:
        total += discount * reward
        discount *= gamma
        if ended:
            return total, 0 if terminal else discount, after
    return total, discount, after


@given(
    seed=st.integers(0, 999),
    workers=st.integers(1, 3),
    stack=st.integers(1, 4),
    n_step=st.integers(1, 4),
    spare=st.integers(0, 20),
    steps=st.integers(4, 80),
    end_chance=st.sampled_from([0, 0.33, 1]),
)
def test_samples_equal_a_naive_list_of_stacks(
    seed, workers, stack, n_step, spare, steps, end_chance
):
    rng = np.random.default_rng(seed)
    store = FrameStore({FEATURES: (1,)}, stack, workers, workers * (stack + n_step + 2 + spare))
    memory = TransitionMemory(store, n_step, 0.9, rng)
    lanes = play(memory, rng, workers, stack, steps, end_chance)
    where = {row[0][-1]: (lane, index) for lane in lanes for index, row in enumerate(lane)}
    batch = memory.sample(100)
    for i, obs in enumerate(batch.obs[FEATURES]):
        lane, index = where[obs[-1]]
        reward, discount, after = naive_transition(lane, index, n_step, 0.9)
        assert (obs.tolist(), batch.action[i]) == lane[index][:2]
        assert (batch.reward[i], batch.discount[i]) == pytest.approx((reward, discount), abs=1e-5)
        assert batch.next_obs[FEATURES][i].tolist() == after


def test_every_whole_transition_is_drawn_about_equally_often():
    rng = np.random.default_rng(0)
    memory = TransitionMemory(FrameStore({FEATURES: (1,)}, 2, 2, 200), 1, 0.9, rng)
    play(memory, rng, 2, 2, 20, 0.3)
    _, counts = np.unique(memory.sample(40_000).obs[FEATURES][:, -1], return_counts=True)
    assert len(counts) == 40
    assert 850 < counts.min() <= counts.max() < 1150


def test_a_step_costs_one_frame():
    store = FrameStore({PIXELS: (1, 84, 84)}, 4, 8, 1000)
    arrays = [*store.frames.values(), *(v for v in vars(store).values() if hasattr(v, "nbytes"))]
    assert 7056 < sum(array.nbytes for array in arrays) / 1000 < 7100


def test_a_size_that_cannot_work_is_refused():
    with pytest.raises(InputError, match=r"needs 7,064\.0 GB"):
        FrameStore({PIXELS: (1, 84, 84)}, 4, 8, 10**9)
    with pytest.raises(InputError, match="at least 72"):
        TransitionMemory(FrameStore({FEATURES: (1,)}, 4, 8, 71), 3, 0.9, None)
