"""Looking at a run in progress, and stopping it."""

import base64
import io
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import BadArtist, Counter, ends_soon

import retrorig
from retrorig.errors import RetrorigError
from retrorig.store.checkpoint import load_checkpoint
from retrorig.store.requests import ask, look
from retrorig.store.run import Run

TINY = {"workers": 2, "steps": 160, "learning_starts": 60, "buffer_size": 400, "batch_size": 4}


def picture(url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))


def train_beside(onlooker, **settings):
    """Train, and return the finished run and what `onlooker` made of it in another thread."""
    jobs = []
    with ThreadPoolExecutor() as threads:
        done = retrorig.train(
            on_start=lambda path: jobs.append(threads.submit(onlooker, Run(path))), **settings
        )
    return done, jobs[0].result()


def test_looking_shows_each_workers_screen_and_observation_and_changes_no_weight(monkeypatch):
    monkeypatch.setattr("retrorig.training.requests._POLL_SECONDS", 0)

    def watch(run):
        seen = {"screen": [], "network": []}
        with suppress(RetrorigError):
            while True:
                for view, found in seen.items():
                    found += look(run, [0, 1], view).pictures.values()
        return seen

    settings = TINY | {"layers": "sprites", "size": 48, "eval_every_steps": 0}
    _, seen = train_beside(watch, out="watched", **settings)
    retrorig.train(out="alone", **settings)
    assert {picture(url).shape for url in seen["screen"]} == {(224, 256, 3)}
    assert {picture(url).shape for url in seen["network"]} == {(48, 48)}
    assert len(set(seen["screen"])) > 2
    watched, alone = (
        load_checkpoint(Run(Path(name)).find_checkpoint("latest"))["policy"]
        for name in ("watched", "alone")
    )
    assert alone
    assert all(np.array_equal(watched[name], alone[name]) for name in alone)


def test_an_environment_that_cannot_draw_shows_its_observation_and_loses_no_worker():
    def watch(run):
        pictures = [look(run, [0]).pictures for _ in range(3)]
        ask(run, "stop")
        return pictures

    done, seen = train_beside(watch, factory=BadArtist, workers=1, minutes=5)
    assert picture(seen[-1]["0"]).shape == (1, 2)
    assert [row["event"] for row in Run(done.path).rows("events")] == ["setup"]


def test_a_stop_leaves_a_checkpoint_and_an_unanswered_one_does_not_end_the_next_resume():
    done, _ = train_beside(lambda run: ask(run, "stop"), factory=Counter, minutes=5, out="r")
    assert done.stop == "request"
    assert Run(done.path).last_stop == "request"
    assert retrorig.load_policy("r").agent.steps == done.steps
    Path("r/requests/old").mkdir()
    Path("r/requests/old/request.json").write_text('{"kind": "stop"}')
    assert retrorig.resume("r", steps=done.steps + 50, trust_code=True).stop == "steps"


@pytest.mark.filterwarnings("ignore:.*killed")
def test_a_worker_that_has_died_has_no_screen_and_is_replaced():
    with retrorig.WorkerPool(retrorig.EnvSpec(), 2) as pool:
        pool.reset()
        os.kill(pid := pool.pids[0], signal.SIGKILL)
        assert ends_soon(pid)
        assert list(pool.screens([0, 1])) == [1]
        assert "incident" in pool.step([0, 0]).info[0]
        assert list(pool.screens([0, 1])) == [0, 1]
