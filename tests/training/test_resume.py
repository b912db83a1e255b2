import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
import tomli_w
import torch
from support import WITH_SUPPORT, Crashing, Drifting, LongCounter, ends_soon, rows

import retrorig
from retrorig import Config, InputError, RetrorigError, WorkerError
from retrorig.agents.dqn import agent
from retrorig.store.checkpoint import load_checkpoint
from retrorig.store.run import Run, milestone_name

pytestmark = pytest.mark.xdist_group("resume")  # They share a run.
SMALL = {"hidden_units": 16, "batch_size": 4, "learning_starts": 40, "target_update_interval": 70}
SMALL |= {"buffer_size": 200, "epsilon_decay_steps": 200, "record_best": False}
CART = partial(Config, game="CartPole-v1", workers=2, log_every_steps=20, **SMALL)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A run of CART that was never stopped, with a checkpoint every 20 steps."""
    out = str(tmp_path_factory.mktemp("whole"))
    return retrorig.train(CART(steps=700, milestone_every_steps=20, out=out)).path


def checkpoint(run, name="latest"):
    return load_checkpoint(Path(run, "checkpoints", f"{name}.safetensors"))


def assert_same(run, other):
    """`other` may have gone on for longer."""
    steps = checkpoint(run)["steps"]
    at = "latest" if checkpoint(other)["steps"] == steps else milestone_name(steps)
    torch.testing.assert_close(
        checkpoint(run)["policy"], checkpoint(other, at)["policy"], rtol=0, atol=0
    )
    one, two = checkpoint(run)["learner"], checkpoint(other, at)["learner"]
    assert one.pop("bonuses") == two.pop("bonuses")
    assert one["updates"] > 0
    torch.testing.assert_close(one, two, rtol=0, atol=0)
    played = rows(f"{run}/episodes.jsonl")
    for row in played:  # Only a run with wrappers has this key.
        assert row.pop("trained_return", row["return"]) == row["return"]
    assert played == [row for row in rows(f"{other}/episodes.jsonl") if row["step"] <= steps]


@pytest.mark.parametrize(
    "settings",
    [
        {"states": "level?", "matchmaker": "adaptive", "prioritized": True, "side_loss": 0.3},
        {"algo": "drqn", "sequence_steps": 5, "train_freq": 8, "sticky_probability": 0.3},
        {"game": "Boxing-Atari2600", "algo": "ensemble", "heads": 2, "next_bonus": 0.1},
        {"game": "Breakout-Atari2600", "max_episode_steps": 150},
        {"game": "CartPole-v1", "backward_update": True, "parameter_noise": True, "train_freq": 16},
    ],
    ids=["dqn", "drqn", "lua", "lives", "backward and noise"],
)
def test_a_moved_and_resumed_run_ends_with_the_same_weights(cli, settings):
    config = Config(**SMALL | {"workers": 2, "max_episode_steps": 45} | settings)
    retrorig.train(config.replace(steps=300, out="whole"))
    retrorig.train(config.replace(steps=230, checkpoint_every_steps=100, out="first"))
    shutil.move("first", "moved é")
    cli("resume", "moved é", "--steps", "3e2")
    assert_same("moved é", "whole")


def test_five_resumes_change_nothing(whole):
    retrorig.train(CART(steps=20, milestone_every_steps=20, out="r"))
    for steps in (140, 260, 380, 500, 700):
        retrorig.resume("r", steps=steps)
    assert_same("r", whole)
    assert Path("r/config.toml").read_text() == (whole / "config.toml").read_text()
    untimed = [
        [
            {k: v for k, v in row.items() if "second" not in k}
            for row in rows(f"{run}/metrics.jsonl")
        ]
        for run in ("r", whole)
    ]
    assert untimed[0] == untimed[1]
    assert retrorig.resume("r").steps == 700
    assert len(rows("r/metrics.jsonl")) == 35
    with pytest.raises(InputError, match="new total"):
        retrorig.resume("r", steps=100)
    assert retrorig.resume("r", minutes=0.003).steps > 700


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [flip_a_bit, partial(os.truncate, length=999)])
def test_a_damaged_checkpoint_is_skipped_and_the_logs_go_back_with_it(damage, whole):
    retrorig.train(CART(steps=600, checkpoint_every_steps=100, out="r"))
    kept = [checkpoint("r", name)["steps"] for name in ("latest", "previous-1", "previous-2")]
    assert kept == [600, 500, 400]
    assert len(list(Path("r/checkpoints/memory").iterdir())) < 6
    damage(Path("r/checkpoints/latest.safetensors"))
    with Path("r/episodes.jsonl").open("a") as log:
        log.write('{"step": 60')
    with pytest.warns(UserWarning, match=r"Skipped latest.* as damaged.*step 500"):
        retrorig.resume("r", steps=700)
    assert_same("r", whole)
    assert [row["step"] for row in rows("r/metrics.jsonl")] == list(range(20, 701, 20))
    assert [row["step"] for row in rows("r/cut-back/metrics.jsonl")] == list(range(520, 601, 20))
    assert Path("r/cut-back/episodes.jsonl").read_text().endswith('{"step": 60\n')


@pytest.mark.parametrize("left_out", [True, False])
def test_without_its_buffer_a_run_says_so_and_warms_up_again(left_out):
    retrorig.train(CART(workers=1, steps=200, save_buffer=not left_out, train_freq=4, out="r"))
    for part in Path("r/checkpoints/memory").glob("*"):
        flip_a_bit(part)
    with pytest.warns(UserWarning, match="without the replay buffer" if left_out else "damaged"):
        retrorig.resume("r", steps=300)
    assert checkpoint("r")["learner"]["updates"] == (160 + 60) // 4


def test_a_game_that_does_not_repeat_is_started_anew():
    retrorig.train(Config(factory=Drifting, workers=1, steps=50, out="r", **SMALL))
    with pytest.raises(InputError, match="trust-code"):
        retrorig.resume("r", steps=60)
    with pytest.warns(UserWarning, match=r"workers \[0\] did not play the same way"):
        assert retrorig.resume("r", steps=60, factory=Drifting).steps == 60


def test_a_users_matchmaker_and_a_missing_device_are_handled():
    class Counting(retrorig.Matchmaker):
        calls = 0

        def choose(self, worker, step):
            self.calls += 1
            return "default"

        def state_dict(self):
            return {"calls": self.calls}

        def load_state_dict(self, state):
            self.calls = state["calls"]

    retrorig.train(CART(workers=1, steps=200, out="r"), matchmaker=(first := Counting()))
    with pytest.raises(InputError, match="matchmaker of your own"):
        retrorig.resume("r")
    config = Path("r/config.toml")
    config.write_text(config.read_text().replace('device = "auto"', 'device = "cuda:7"'))
    with pytest.warns(UserWarning, match="no device 'cuda:7'"):
        retrorig.resume("r", matchmaker=(second := Counting()))
    assert second.calls == first.calls > 4


@pytest.mark.filterwarnings("ignore:Worker")
@pytest.mark.parametrize("algo", ["dqn", "drqn"])
def test_a_failed_workers_game_is_logged_but_neither_counted_nor_spliced(algo, monkeypatch):
    buffers = []
    make = agent.make_buffer
    monkeypatch.setattr(agent, "make_buffer", lambda *a: buffers.append(make(*a)) or buffers[0])

    def kill(row):
        if row["step"] in (50, 120):
            os.kill(int(Path("pid").read_text()), signal.SIGKILL)

    config = Config(
        factory=LongCounter, algo=algo, workers=1, n_step=1, log_every_steps=10, **SMALL
    )
    retrorig.train(config.replace(steps=170, out="r"), on_progress=kill)
    assert [(e["step"], e["event"]) for e in rows("r/events.jsonl")[1:]] == [
        (51, "worker replaced"),
        (121, "worker replaced"),
    ]
    assert [game["step"] for game in rows("r/episodes.jsonl")] == [40, 91, 161]
    batch = buffers[0].sample(2000)
    if algo == "drqn":
        frames = batch.inputs.obs["features"][..., 0]
        before, after = frames[:-1][batch.valid], frames[1:][batch.valid]
    else:
        before, after = batch.obs["features"][:, 0], batch.next_obs["features"][:, 0]
    assert set(after - before) == {1}
    assert set(batch.reward[batch.valid]) == {2}


@pytest.mark.filterwarnings("ignore:Worker")
def test_a_worker_that_keeps_failing_stops_the_run_after_a_checkpoint():
    config = Config(factory=Crashing, workers=1, max_failures=2, out="r", **SMALL)
    with pytest.raises(WorkerError, match=r"(?s)3 times in a row.*planted.*saved at step 74"):
        retrorig.train(config)
    assert checkpoint("r")["steps"] == 74
    with pytest.warns(UserWarning, match="start new ones"):
        assert retrorig.resume("r", steps=100, factory=LongCounter).steps == 100


def test_a_full_disk_leaves_the_last_checkpoint_whole(monkeypatch):
    write = Path.write_bytes

    def full(path, data):
        if "latest" in path.name and Path("r/checkpoints/previous-1.safetensors").exists():
            write(path, data[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    with monkeypatch.context() as patch, pytest.raises(RetrorigError, match=r"No space.*resume r"):
        patch.setattr(Path, "write_bytes", full)
        retrorig.train(CART(workers=1, steps=400, checkpoint_every_steps=100, out="r"))
    assert checkpoint("r")["steps"] == 200
    assert not list(Path("r").rglob("*.part"))
    assert retrorig.resume("r").steps == 400


def test_a_loss_that_is_not_finite_never_reaches_a_checkpoint():
    settings = {"learning_rate": 1e30, "checkpoint_every_steps": 2, "log_every_steps": 1000}
    with pytest.raises(RetrorigError, match="learning_rate"):
        retrorig.train(CART(workers=1, steps=400, out="r", **settings))
    assert all(t.isfinite().all() for t in checkpoint("r")["learner"]["network"].values())


def test_a_second_trainer_is_refused(cli):
    retrorig.train(CART(workers=1, steps=20, out="r"))
    with Run.open("r").training():
        assert "another process" in cli("resume", "r", status=2)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])  # tests/cli has Ctrl-C.
def test_a_run_that_a_signal_stopped_resumes_exactly(number, whole):
    Path("c.toml").write_text(tomli_w.dumps(CART(checkpoint_every_steps=40).given()))
    command = [sys.executable, "-m", "retrorig", "train", "c.toml", "--out", "r"]
    command += ["--wrappers", "support:Leisurely"]  # So that it is stopped early.
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        command, process_group=0, text=True, env=WITH_SUPPORT, **pipes
    ) as trainer:
        while not Path("r/checkpoints/previous-2.safetensors").exists():
            assert trainer.poll() is None
            time.sleep(0.02)
        workers = [child.pid for child in psutil.Process(trainer.pid).children(True)]
        os.killpg(trainer.pid, number)
        out, err = trainer.communicate()
    assert all(map(ends_soon, workers))
    assert err.endswith("with 2 workers\n")  # Nothing follows the summary.
    if number != signal.SIGKILL:
        assert (trainer.returncode, out.count("Stopped by")) == (128 + number, 1)
    steps = checkpoint("r")["steps"] // 20 * 20 + 100
    retrorig.resume("r", steps=steps, wrappers=[])
    assert_same("r", whole)
