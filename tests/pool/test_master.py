from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from support import LEVEL1, Counter, Spy, with_ram

from retrorig import EnvSpec, InputError, RetrorigError, WorkerError, WorkerPool, make_env
from retrorig.pool.forking import start_server

AIRSTRIKER = partial(EnvSpec, game="Airstriker-Genesis")
COUNTER = partial(EnvSpec, factory=Counter)
LIVES = 16712282


@pytest.fixture
def rich():
    """A state with seven lives."""
    Path("rich.state").write_bytes(with_ram(LEVEL1, LIVES, b"\0\7"))
    return "rich.state"


def test_the_public_surface():
    with WorkerPool(AIRSTRIKER(), workers=4, states=["Level1"], seed=0) as pool:
        obs = pool.reset()
        step = pool.step([0, 1, 2, 3])
        assert (obs.shape, obs.dtype, step.obs.shape) == ((4, 4, 84, 84), np.uint8, obs.shape)
        assert np.array_equal(step.obs[:, :3], obs[:, 1:])
        assert step.info[0] == {"state": "Level1", "lives": 3, "score": 0, "gameover": 9}
        assert step.final_obs == [None] * 4
        assert (pool.action_space.n, len(set(pool.pids))) == (6, 4)


def test_a_worker_resets_itself_and_sends_both_frames():
    with WorkerPool(COUNTER(frame_stack=2, clip_rewards=True), 1) as pool:
        pool.reset()
        last = [pool.step([1]) for _ in range(6)][-1]
        assert last.terminated[0]
        assert last.final_obs[0].tolist() == [2, 1, 3, 1]
        assert last.obs[0].tolist() == [0, 0, 0, 0]
        assert pool.get_total_rewards() == pool.get_total_rewards() == [[6, 6]]


def test_seeds_differ_between_workers_and_repeat_between_pools():
    def starts(seed):
        with WorkerPool(EnvSpec(game="CartPole-v1"), 2, seed=seed) as pool:
            return pool.reset().tolist()

    first = starts(0)
    assert first == starts(0)
    assert len({tuple(obs) for obs in first + starts(1)}) == 4


def test_states_are_dealt_in_turn(rich):
    with WorkerPool(AIRSTRIKER(), 4, ["Level1", rich, rich]) as pool:
        pool.reset()
        dealt = [(info["state"], info["lives"]) for info in pool.step([0] * 4).info]
    assert dealt == [("Level1", 3), ("rich", 7), ("rich", 7), ("Level1", 3)]
    with pytest.raises(InputError, match="nobody would play rich"):
        WorkerPool(AIRSTRIKER(), 1, ["Level1", rich])


def test_two_files_with_one_name_stay_apart(rich):
    Path("other").mkdir()
    Path("other/rich.state").write_bytes(LEVEL1)
    with WorkerPool(AIRSTRIKER(), 2, [rich, "other/rich.state"]) as pool:
        pool.reset()
        assert [info["state"] for info in pool.step([0, 0]).info] == ["rich", "rich-2"]


def test_a_bad_request_leaves_the_pool_working():
    Path("bad.state").write_bytes(b"not a state")
    with WorkerPool(AIRSTRIKER(), 1) as pool:
        with pytest.raises(RetrorigError, match="reset"):
            pool.step([0])
        pool.reset()
        for request in (
            lambda: pool.set_state(0, "bad.state"),
            lambda: pool.set_state(-1, "Level1"),
            lambda: pool.step([0, 0]),
            lambda: pool.step([99]),
            lambda: pool.step([0.5]),
        ):
            with pytest.raises(InputError):
                request()
        pool.send([0])
        with pytest.raises(RetrorigError, match="receive"):
            pool.send([0])
        assert pool.receive().info[0]["lives"] == 3


def test_closures_travel_and_workers_stay_light():
    bonus = 5
    wrappers = [lambda env: gymnasium.wrappers.TransformReward(env, lambda r: r + bonus), Spy]
    with WorkerPool(AIRSTRIKER(wrappers=wrappers), 1) as pool:
        pool.reset()
        step = pool.step([0])
        assert (step.reward[0], [step.info[0]["pid"]]) == (5, pool.pids)
    assert not step.info[0]["modules"] & {"torch", "pydantic"}


def test_a_relative_integration_works_in_every_worker(integration):
    with WorkerPool(EnvSpec(game="my games/Mine-Genesis"), 2) as pool:
        pool.reset()
        assert [info["lives"] for info in pool.step([0, 0]).info] == [3, 3]


def test_two_pools_run_beside_an_emulator_in_the_parent():
    spec = AIRSTRIKER(noop_max_frames=0)
    with make_env(spec) as env, WorkerPool(spec, 1) as one, WorkerPool(spec, 1) as two:
        assert np.array_equal(env.reset()[0], one.reset()[0])
        two.reset()
        assert np.array_equal(env.step(1)[0], two.step([1]).obs[0])


def test_an_unknown_command_is_an_error():
    with WorkerPool(COUNTER(), 1) as pool, pytest.raises(WorkerError, match="command 'dance'"):
        pool._handles[0].process.call("dance")


def test_closing_leaves_nothing_behind():
    def held():
        me = psutil.Process()
        return me.num_fds(), {child.pid for child in me.children(recursive=True)}

    start_server()
    before = held()
    with WorkerPool(COUNTER(), 2) as pool:
        pool.reset()
        pool.send([0, 0])
    pool.close()
    assert held() == before
