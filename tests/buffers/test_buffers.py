from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrorig import InputError, Step
from retrorig.buffers.archive import Archive
from retrorig.buffers.build import make_buffer
from retrorig.buffers.frames import FrameStore, bytes_per_step
from retrorig.config.learner import LearnerConfig
from retrorig.observations import FEATURES, PIXELS
from retrorig.records import Experience, PolicyState


def buffer_of(rng, stack, workers, slots, **settings):
    config = LearnerConfig(buffer_size=workers * slots, gamma=0.9, **settings)
    return make_buffer({FEATURES: (1,)}, stack, workers, config, rng)


def play(buffer, rng, workers, stack, steps, end_chance):
    """Feeds frames that are their own serial numbers; returns a naive list of stacks per worker."""
    serial = iter(range(1, 10**6))
    stacks = [[next(serial)] * stack for _ in range(workers)]
    histories = [[] for _ in range(workers)]
    buffer.begin(range(workers), {FEATURES: np.float32(stacks)})
    for _ in range(steps):
        actions, rewards = rng.integers(5, size=workers), rng.normal(size=workers)
        ended, terminal = rng.random(workers) < end_chance, rng.random(workers) < 0.5
        finals = [None] * workers
        for w in range(workers):
            after = [*stacks[w][1:], next(serial)]
            histories[w].append((stacks[w], actions[w], rewards[w], after, ended[w], terminal[w]))
            stacks[w] = [next(serial)] * stack if ended[w] else after
            finals[w] = np.float32(after) if ended[w] else None
        step = Step(np.float32(stacks), rewards, ended & terminal, ended & ~terminal, finals, [])
        hidden = PolicyState(np.float32(stacks)[:, [-1, -1]])
        buffer.add(Experience(np.arange(workers), actions, step, hidden))
    return histories


def naive_transition(history, start, n_step, gamma):
    total, discount = 0, 1
    for _, _, reward, after, ended, terminal in history[start : start + n_step]:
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
    buffer = buffer_of(rng, stack, workers, stack + n_step + 2 + spare, n_step=n_step)
    histories = play(buffer, rng, workers, stack, steps, end_chance)
    where = {
        row[0][-1]: (history, index) for history in histories for index, row in enumerate(history)
    }
    batch = buffer.sample(100)
    for i, obs in enumerate(batch.obs[FEATURES]):
        history, index = where[obs[-1]]
        reward, discount, after = naive_transition(history, index, n_step, 0.9)
        assert (obs.tolist(), batch.action[i]) == history[index][:2]
        assert (batch.reward[i], batch.discount[i]) == pytest.approx((reward, discount), abs=1e-5)
        assert batch.next_obs[FEATURES][i].tolist() == after


def test_every_whole_transition_is_drawn_about_equally_often():
    rng = np.random.default_rng(0)
    buffer = buffer_of(rng, 2, 2, 100, n_step=1)
    play(buffer, rng, 2, 2, 20, 0.3)
    _, counts = np.unique(buffer.sample(40_000).obs[FEATURES][:, -1], return_counts=True)
    assert len(counts) == 40
    assert 850 < counts.min() <= counts.max() < 1150


@given(
    seed=st.integers(0, 999),
    length=st.integers(1, 5),
    overlap=st.sampled_from([0, 0.5]),
    burn_in=st.integers(0, 6),
    n_step=st.integers(1, 3),
    slots=st.sampled_from([25, 200]),
    end_chance=st.sampled_from([0, 0.15, 1]),
)
def test_sequences_equal_a_naive_list_and_cover_every_step(
    seed, length, overlap, burn_in, n_step, slots, end_chance
):
    rng = np.random.default_rng(seed)
    settings = {"sequence_steps": length, "burn_in_steps": burn_in, "n_step": n_step}
    settings["sequence_overlap"], stride = overlap, length - int(length * overlap)
    buffer = buffer_of(rng, 1, 2, slots, algo="drqn", lstm_units=1, **settings)
    histories = play(buffer, rng, 2, 1, 40, end_chance)
    where = {
        row[0][-1]: (history, index) for history in histories for index, row in enumerate(history)
    }
    batch, covered = buffer.sample(400), {}
    frames = batch.inputs.obs[FEATURES][..., 0]
    for i, opening in enumerate(frames[0]):
        history, start = where[opening]
        born = max((at + 1 for at in range(start) if history[at][4]), default=0)
        early = max(born, start - burn_in)
        assert (start - born) % stride == 0
        burnt = batch.burn_in.obs[FEATURES][: batch.burn_in_steps[i], i]
        assert burnt.tolist() == [row[0] for row in history[early:start]]
        assert batch.hidden[i, 0] == (history[early][0][0] if early > born else 0)
        steps = next((n + 1 for n in range(length) if history[start + n][4]), length)
        assert batch.valid[:, i].tolist() == [n < steps for n in range(length)]
        for n, at in enumerate(range(start, start + steps)):
            reward, discount, after = naive_transition(history, at, n_step, 0.9)
            found = (batch.action[n, i], batch.reward[n, i], batch.discount[n, i])
            assert found == pytest.approx((history[at][1], reward, discount), abs=1e-5)
            assert [frames[batch.next_time[n, i], i]] == after
            before = (batch.inputs.previous_action[n, i], batch.inputs.previous_reward[n, i])
            assert before == pytest.approx(history[at - 1][1:3] if at > born else (0, 0))
            if n < stride:  # Beyond it, the next sequence has the step too.
                assert covered.setdefault(frames[n, i], opening) == opening
    if slots == 200:
        assert {row[0][0] for history in histories for row in history[: -length - n_step]} <= set(
            covered
        )


@given(seed=st.integers(0, 999), slots=st.sampled_from([12, 200]))
def test_an_episode_comes_in_order_up_to_its_end(seed, slots):
    rng = np.random.default_rng(seed)
    buffer = buffer_of(rng, 3, 4, slots, backward_update=True)
    histories = play(buffer, rng, 4, 3, 60, 0.3)
    where = {
        row[0][-1]: (history, index) for history in histories for index, row in enumerate(history)
    }
    episode = buffer.sample(1)
    history, start = where[episode.obs[FEATURES][0, -1]]
    played = history[start : start + len(episode.action)]
    assert episode.obs[FEATURES].tolist() == [row[0] for row in played]
    assert episode.next_obs[FEATURES].tolist() == [row[3] for row in played]
    assert [row[4] for row in played] == [False] * (len(played) - 1) + [True]
    assert (episode.discount[-1] == 0) == played[-1][5]
    assert slots == 12 or start == 0 or history[start - 1][4]


def test_a_step_costs_one_frame():
    store = FrameStore({PIXELS: (1, 84, 84)}, 4, 8, 1000)
    arrays = [*store.frames.values(), *(v for v in vars(store).values() if hasattr(v, "nbytes"))]
    assert (
        7056
        < sum(array.nbytes for array in arrays) / 1000
        < bytes_per_step({PIXELS: (1, 84, 84)})
        < 7100
    )


def test_a_size_that_cannot_work_is_refused():
    with pytest.raises(InputError, match=r"needs 7,075\.0 GB"):
        FrameStore({PIXELS: (1, 84, 84)}, 4, 8, 10**9)
    with pytest.raises(InputError, match="at least 72"):
        buffer_of(None, 4, 8, 8)


@pytest.mark.parametrize("settings", [{}, {"algo": "drqn", "sequence_steps": 3}], ids=str)
@pytest.mark.parametrize("slots", [25, 40, 90])
def test_a_buffer_that_is_loaded_at_another_size_keeps_the_newest_steps(slots, settings):
    def played(slots):
        rng, own = np.random.default_rng(0), settings | {"lstm_units": 1} if settings else {}
        buffer = buffer_of(np.random.default_rng(1), 2, 2, slots, **own)
        return buffer, play(buffer, rng, 2, 2, 130, 0.05)

    saved, loaded, wanted = played(40)[0], played(slots)[0], played(min(slots, 40))[0]
    for array in loaded.store.arrays.values():
        array[...] = 0
    Archive(loaded).load(Path(), Archive(saved).save(Path("part.zip")), 2 * 40)

    def by_item(buffer):
        batch = buffer.sample(2000)
        if settings:
            parts = batch.item[0], batch.hidden, batch.burn_in.obs[FEATURES].swapaxes(0, 1)
        else:
            parts = batch.item, batch.obs[FEATURES], batch.next_obs[FEATURES]
        return {item: [one.tolist() for one in rest] for item, *rest in zip(*parts, strict=True)}

    assert by_item(loaded) == by_item(wanted) != {}
