"""Whatever a member is given, in whatever order, it works or refuses and goes on working."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stored import RUNS
from support import Counter

import retrorig
from retrorig import EnvSpec, InputError, RetrorigError, WorkerPool

ODD = [None, True, -1, 0, 1, 2, 99, 2**70, 0.5, np.nan, "", "a\0", "level2", "versus", b"ab", {}]
ODD += [{0: 0, 1: 1}, {0, 1}, Path("x"), len, np.int64(1), np.array(1), np.zeros((2, 2, 2))]
ODD += [np.zeros(2), np.ones(2, int), np.ones((2, 2), int), (0, 1), {"state": 3}]
ANY = st.sampled_from(ODD) | st.lists(st.sampled_from(ODD), max_size=3) | st.just([0, 1])


def calls(members):
    kinds = (st.tuples(st.just(name), st.tuples(*[ANY] * count)) for name, count in members)
    return st.lists(st.one_of(*kinds), max_size=8)


@pytest.fixture(scope="module", params=[{"noop_max_frames": 0}, {"factory": Counter}], ids=str)
def pool(request):
    with WorkerPool(EnvSpec(**request.param), 2, max_failures=0) as pool:
        for early in (pool.render, pool.receive, lambda: pool.step([0, 0])):
            with pytest.raises(RetrorigError, match="Call"):
                early()
        yield pool
    for late in (pool.render, pool.reset, pool.get_total_rewards, lambda: pool.step([0, 0])):
        with pytest.raises(RetrorigError, match="closed"):
            late()


@settings(max_examples=100)
@given(
    calls(
        [
            *(("reset", 1), ("step", 1), ("send", 1), ("send", 2), ("receive", 0), ("render", 0)),
            *(("set_state", 2), ("set_state", 3), ("get_total_rewards", 0)),
        ]
    )
)
def test_no_call_breaks_a_pool(pool, calls):
    for name, arguments in calls:
        with suppress(RetrorigError):
            getattr(pool, name)(*arguments)
    with suppress(RetrorigError):
        pool.receive()
    pool.reset()
    assert len(pool.step([0, 0]).info) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda pool: pool.send([0, 0], values=[1.0]),
        lambda pool: pool.step(0),
        lambda pool: pool.step([(0, 1), 0]),
        lambda pool: pool.set_state(0, 5),
    ],
)
def test_a_bad_argument_is_an_input_error(pool, call):
    with suppress(InputError):
        pool.set_state(0, "level1")
    pool.reset()
    with pytest.raises(InputError):
        call(pool)
    assert len(pool.step([0, 0]).info) == 2


@pytest.mark.parametrize(
    "wrong",
    [
        {"spec": "Dojo"},
        {"workers": 1.5},
        {"workers": 0},
        {"seed": None},
        {"states": 3},
        {"deadline_seconds": "1"},
        {"max_failures": -1},
        {"record": 1},
        {"record": "r", "record_every": None},
    ],
    ids=str,
)
def test_a_pool_refuses_what_it_cannot_be_made_of(wrong):
    with pytest.raises(InputError):
        WorkerPool(**{"spec": EnvSpec()} | wrong)


@given(calls([("step", 1), ("render", 0), ("close", 0), ("seed", 1), ("options", 1)]))
def test_an_environment_raises_only_our_errors(calls):
    with retrorig.make_env(EnvSpec(noop_max_frames=0)) as env:
        for name, arguments in calls:
            with suppress(RetrorigError):
                if name in ("seed", "options"):
                    env.reset(**{name: arguments[0]})
                else:
                    getattr(env, name)(*arguments)
    with pytest.raises(RetrorigError, match="closed"):
        env.reset()


@given(ANY | st.just(np.zeros(4)) | st.just(np.zeros((2, 4))), ANY, ANY)
def test_a_policy_raises_only_input_errors(obs, reward, first):
    policy = retrorig.load_policy(RUNS / "ensemble")
    with suppress(InputError):
        policy.act(obs, reward, first)
    assert policy.act(np.zeros(4)) in (0, 1)
