"""Workers come from a fork server, and must not be able to tell."""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import Counter

from retrorig import EnvSpec, WorkerError, WorkerPool
from retrorig.pool.forking import start_server
from retrorig.pool.isolated import run_isolated


def isolated(function):
    return run_isolated(lambda _: function(), Path("job"))


def test_a_child_has_the_callers_present_surroundings(tmp_path, monkeypatch, capfd):
    def look():
        import late_module

        print("from the child")
        return Path.cwd(), os.environ.get("ADDED"), "PATH" in os.environ, late_module.VALUE

    isolated(int)
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "late_module.py").write_text("VALUE = 7")
    monkeypatch.syspath_prepend(tmp_path / "code")
    monkeypatch.setenv("ADDED", "yes")
    monkeypatch.delenv("PATH")
    assert isolated(look) == (tmp_path, "yes", False, 7)
    assert capfd.readouterr() == ("", "from the child\n")


def test_children_draw_different_numbers():
    with ThreadPoolExecutor() as threads:
        assert len(set(threads.map(isolated, [lambda: np.random.random()] * 4))) == 4


def test_an_exit_status_is_reported():
    with pytest.raises(WorkerError, match="exited with status 3"):
        WorkerPool(EnvSpec(factory=lambda: sys.exit(3)), 1)


@pytest.mark.filterwarnings("ignore:Worker 0")
def test_a_pool_outlives_its_fork_server():
    with WorkerPool(EnvSpec(factory=Counter), 1) as pool:
        pool.reset()
        start_server().process.kill()
        assert pool.step([0]).reward[0] == 2
        os.kill(pool.pids[0], signal.SIGKILL)
        assert "ended" in pool.step([0]).info[0]["incident"]
        assert pool.step([0]).reward[0] == 2


def test_a_forked_master_has_a_server_of_its_own():
    ours = isolated(os.getppid)
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: os._exit(7 if isolated(os.getppid) != ours else 1))
    child.start()
    child.join()
    assert (child.exitcode, isolated(os.getppid)) == (7, ours)
