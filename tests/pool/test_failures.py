"""Workers that raise, crash, hang or are killed."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import WITH_SUPPORT, Counter, FailsAtReset, Fault, SlowToStepAndClose, alive, ends_soon

from retrorig import EnvSpec, WorkerError, WorkerPool

FAULTS = {
    "raises": (1, "Traceback.*ZeroDivisionError: planted"),
    "stalls": (2, "no progress"),
    "segfaults": (3, "SIGSEGV"),
    "spins in native code": (4, "no progress"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_failed_worker_is_replaced_on_its_assigned_state(kind):
    action, report = FAULTS[kind]
    spec = EnvSpec(wrappers=[Fault], max_episode_steps=3)
    with WorkerPool(spec, 2, ["level2"], deadline_seconds=1.5) as pool:
        pool.reset()
        before, pids = [pool.step([0, 0]) for _ in range(4)][-1], pool.pids
        pool.set_state(1, "level7")
        with pytest.warns(UserWarning, match=rf"(?s)Worker 1 .*level2.*{report}"):
            step = pool.step([0, action])
        assert (step.truncated.tolist(), step.terminated.any()) == ([False, True], False)
        assert set(step.info[1]) == {"state", "incident"}
        assert (step.final_obs[1] == before.obs[1]).all()
        assert (step.obs[1] == step.obs[1, -1]).all()
        assert [info["state"] for info in pool.step([0, 0]).info] == ["level2", "level7"]
        assert [len(returns) for returns in pool.get_total_rewards()] == [2, 1]
        assert (pool.pids[0] == pids[0], alive(pids[1])) == (True, False)


@pytest.mark.filterwarnings("ignore:Worker 0")
def test_a_killed_worker_is_replaced_whatever_is_asked_of_it_next():
    with WorkerPool(EnvSpec(factory=Counter), 1) as pool:
        pool.reset()
        for _ in range(8):  # More than max_failures, but with a finished game between them.
            assert [pool.step([0]) for _ in range(3)][-1].terminated[0]
            os.kill(pool.pids[0], signal.SIGKILL)
            pool.set_state(0, "default")
            finished = pool.get_total_rewards()
            assert "SIGKILL" in pool.step([0]).info[0]["incident"]
        os.kill(pool.pids[0], signal.SIGKILL)
        assert pool.reset().tolist() == [[0, 0]]
        assert finished == pool.get_total_rewards() == [[6] * 8]


@pytest.mark.filterwarnings("ignore:Worker 0")
def test_a_worker_that_keeps_failing_closes_the_pool_with_the_cause():
    pool = WorkerPool(EnvSpec(factory=FailsAtReset), 1, max_failures=2)
    with pytest.raises(WorkerError, match=r"(?s)3 times in a row.*planted"):
        pool.reset()
    assert not any(map(alive, pool.pids))


def test_a_pool_can_be_told_to_raise_instead():
    pool = WorkerPool(EnvSpec(wrappers=[Fault]), 2, max_failures=0)
    pool.reset()
    with pytest.raises(WorkerError, match=r"(?s)Worker 1 .*level1.*Traceback.*planted"):
        pool.step([0, 1])
    assert not any(map(alive, pool.pids))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells waiting from sleeping.")
def test_a_worker_that_waits_for_a_core_is_not_hung(monkeypatch):
    monkeypatch.setattr("retrorig.pool.process._CLOSE_SECONDS", 0.2)
    pool = WorkerPool(EnvSpec(factory=SlowToStepAndClose), 1, deadline_seconds=0.3, max_failures=0)
    pool.reset()
    core = {min(os.sched_getaffinity(0))}
    with pool, psutil.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            for pid in (hog.pid, *pool.pids):
                os.sched_setaffinity(pid, core)
            psutil.Process(pool.pids[0]).nice(19)
            assert pool.step([0]).reward[0] == 2
            pool.close()
        finally:
            hog.kill()
    assert Path("closed").exists()


def test_a_short_deadline_leaves_time_to_start_and_to_take_a_large_task():
    def factory(ballast=bytes(2**22)):
        time.sleep(1.5)
        return Counter(len(ballast))

    with WorkerPool(EnvSpec(factory=factory), 1, deadline_seconds=0.3) as pool:
        assert pool.reset().tolist() == [[0, 0]]


def test_a_worker_that_reads_no_commands_is_stopped():
    with WorkerPool(EnvSpec(factory=Counter), 1, deadline_seconds=0.3) as pool:
        os.kill(pool.pids[0], signal.SIGSTOP)
        with pytest.raises(WorkerError, match=r"no progress for 0\.3 seconds"):
            pool._handles[0].process.call("reset", bytes(2**22))


def test_a_worker_that_stalls_at_start_up_is_reported(monkeypatch):
    monkeypatch.setattr("retrorig.pool.process.START_SECONDS", 2)
    with pytest.raises(WorkerError, match=r"Worker 0 .* no progress"):
        WorkerPool(EnvSpec(factory=partial(time.sleep, 600)), 1, deadline_seconds=1)


@pytest.mark.parametrize("ending", ["master.kill()", "raise"])
def test_a_script_without_a_main_guard_works_and_its_spinning_worker_ends_with_it(ending):
    Path("script.py").write_text(
        "import psutil, retrorig, support\n"
        "pool = retrorig.WorkerPool(retrorig.EnvSpec(wrappers=[support.Fault]), 1)\n"
        "pool.reset(); pool.send([4]); print(pool.pids[0], flush=True)\n"
        f"master = psutil.Process(); master.cpu_percent(0.5); {ending}\n"
    )
    shared = set(Path("/dev/shm").glob("*"))
    with subprocess.Popen(
        [sys.executable, "script.py"], stdout=subprocess.PIPE, env=WITH_SUPPORT
    ) as master:
        worker = int(master.stdout.readline())
    if outlived := not ends_soon(worker):
        os.kill(worker, signal.SIGKILL)
    assert not outlived
    assert set(Path("/dev/shm").glob("*")) <= shared


@pytest.mark.parametrize("game", ["Boxing-Atari2600", "Dojo-Genesis"])
def test_resets_leave_a_workers_memory_flat(game):
    with WorkerPool(EnvSpec(game=game, noop_max_frames=0), 1) as pool:
        sizes = []
        for _ in range(120):
            pool.reset()
            sizes.append(psutil.Process(pool.pids[0]).memory_info().vms / 1e6)
    assert max(sizes[60:]) - max(sizes[:60]) < 3


def test_renewing_a_worker_changes_nothing_that_it_plays(monkeypatch):
    def play():
        with WorkerPool(EnvSpec(game="Boxing-Atari2600", max_episode_steps=3), 1) as pool:
            pool.reset()
            steps = [pool.step([action]) for action in range(15)]
            frames = [(step.obs.tolist(), np.array(step.final_obs).tolist()) for step in steps]
            return frames, pool.get_total_rewards()

    plain = play()
    monkeypatch.setattr("retrorig.games.consoles._LOADS_PER_PROCESS", {"Atari2600": 2})
    assert play() == plain
