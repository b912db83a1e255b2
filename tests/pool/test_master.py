import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from support import LEVEL1, Counter, Fault, Spy, with_ram

from retrorig import EnvSpec, InputError, RetrorigError, WorkerError, WorkerPool, make_env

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
    with WorkerPool(COUNTER(stack_frames=2, clip_rewards=True), 1) as pool:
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


@pytest.mark.filterwarnings("ignore:A game on state")
@pytest.mark.parametrize(("now", "old_steps", "finished"), [(False, 4, 1), (True, 1, 0)])
def test_set_state_swaps_one_worker_at_the_stated_moment(rich, now, old_steps, finished):
    with WorkerPool(AIRSTRIKER(max_episode_steps=4, wrappers=[Spy]), 2) as pool:
        pool.reset()
        pool.set_state(1, rich, now=now)
        steps = [pool.step([0, 0]) for _ in range(old_steps + 1)]
        assert len(pool.get_total_rewards()[1]) == finished
    lives = [[info["ram"][LIVES & 0xFFFF] for info in step.info] for step in steps]
    assert lives == [[3, 3]] * old_steps + [[3, 7]]
    assert [step.info[1]["state"] for step in steps[-2:]] == ["Level1", "rich"]
    assert (steps[-2].truncated[1], steps[-2].terminated[1]) == (True, False)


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


@pytest.mark.parametrize(
    ("action", "report"), [(1, "Traceback.*ZeroDivisionError: planted"), (2, "no progress")]
)
def test_a_failing_worker_is_reported_and_the_pool_closed(action, report):
    pool = WorkerPool(AIRSTRIKER(wrappers=[Fault]), 2, deadline_seconds=2)
    pool.reset()
    with pytest.raises(WorkerError, match=rf"(?s)Worker 1 .*Level1.*{report}"):
        pool.step([0, action])
    assert not any(map(psutil.pid_exists, pool.pids))


def test_a_killed_worker_is_reported_with_its_signal():
    with WorkerPool(COUNTER(), 1) as pool:
        pool.reset()
        os.kill(pool.pids[0], signal.SIGKILL)
        with pytest.raises(WorkerError, match="SIGKILL"):
            pool.step([0])


def test_a_worker_that_stalls_at_start_up_is_reported():
    with pytest.raises(WorkerError, match=r"Worker 0 .* no progress"):
        WorkerPool(EnvSpec(factory=lambda: time.sleep(600)), 1, deadline_seconds=1)


def test_an_unknown_command_is_an_error():
    with WorkerPool(COUNTER(), 1) as pool, pytest.raises(WorkerError, match="command 'dance'"):
        pool._processes[0].call("dance")


def test_closing_leaves_nothing_behind():
    def held():
        me = psutil.Process()
        return me.num_fds(), {child.pid for child in me.children()}

    before = held()
    with WorkerPool(COUNTER(), 2) as pool:
        pool.reset()
        pool.send([0, 0])
    pool.close()
    assert held() == before


def test_a_script_without_a_main_guard_works_and_its_stalled_workers_die_with_it():
    Path("script.py").write_text(
        "import os, time, gymnasium, retrorig\n"
        "stall = lambda env: gymnasium.wrappers.TransformReward(env, lambda r: time.sleep(600))\n"
        "pool = retrorig.WorkerPool(retrorig.EnvSpec(game='CartPole-v1', wrappers=[stall]), 1)\n"
        "pool.reset(); pool.send([0]); print(pool.pids[0], flush=True); time.sleep(600)\n"
    )
    with subprocess.Popen([sys.executable, "script.py"], stdout=subprocess.PIPE) as master:
        worker = psutil.Process(int(master.stdout.readline()))
        master.kill()
    for _ in range(100):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.1)
    worker.kill()
    pytest.fail("The worker outlived its master.")
