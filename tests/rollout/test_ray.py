"""Two real Ray nodes, which see none of the learner's files."""

import json
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import closing, suppress

import psutil
import pytest
from ray_lab import ADDRESS, Lab, kill_family, obstacle
from support import DOJO, WITH_SUPPORT, examples

import retrorig
from retrorig.store.run import Run

pytestmark = [
    pytest.mark.skipif(bool(obstacle()), reason=str(obstacle())),
    pytest.mark.xdist_group("ray"),
]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    return tmp_path_factory.mktemp("learner")


@pytest.fixture(scope="module")
def lab(private):
    with closing(Lab(private)) as lab:
        lab.env["RAY_worker_niceness"] = "0"  # At Ray's 15, other tests would starve the actors.
        lab.env["PYTHONPATH"] = WITH_SUPPORT["PYTHONPATH"]
        lab.start_head()
        lab.node = lab.start_node()
        yield lab


def finished(process, status=0):
    out, errors = process.communicate(timeout=200)
    assert process.returncode == status, errors
    assert "Traceback" not in errors
    return out, errors


def until(condition, trainer):
    by = time.monotonic() + 150
    while not condition():
        assert trainer.poll() is None, trainer.stderr.read()
        assert time.monotonic() < by
        time.sleep(0.2)


def actor_on(node):
    for process in psutil.Process(node.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "ray::Actor" in "".join(process.cmdline()[:1]):
                return process
    raise AssertionError("The node has no actor.")


def test_a_drqn_run_outlives_a_node_and_a_hung_actor_and_resumes(lab, private, cli):
    train, resume = (line for line in examples("cluster.md", "sh") if line.startswith("retrorig"))
    game = shutil.copytree(DOJO, private / "Mine-Genesis")
    shutil.copy(game / "level5.state", private / "own.state")
    run = Run(private / "runs" / "big")
    flags = """--states level1 --algo drqn --workers 4 --minutes 10 --max-episode-steps 100
        --record-every 4 --log-every-steps 128 --learning-starts 200 --train-freq 50
        --publish-every-steps 200 --hidden-units 16 --lstm-units 8 --deadline-seconds 3
        --wrappers support:Leisurely --reward styles:damage --network styles:torso --json"""
    trainer = lab.start(*shlex.split(train), "--game", game, *flags.split(), **PIPES)

    def goes_on_with(actors):
        seen = len(run.read("metrics"))
        until(
            lambda: [r["actors"] for r in run.read("metrics")[seen:][-3:]] == [actors] * 3, trainer
        )

    goes_on_with(2)
    cli("assign", run.path, "--worker", 3, "--state", private / "own.state", "--now")
    kill_family(lab.node)
    goes_on_with(1)
    lab.node = lab.start_node()
    goes_on_with(2)
    actor_on(lab.node).suspend()
    goes_on_with(1)
    goes_on_with(2)
    pairs = {(0, "level1"), (1, "level1"), (2, "level1"), (3, "own")}

    def played():
        return {(g["worker"], g["state"]) for g in run.read("episodes")} - {(3, "level1")}

    until(lambda: played() >= pairs, trainer)
    trainer.send_signal(signal.SIGINT)
    steps = json.loads(finished(trainer, 130)[0])["steps"]

    metrics, games = run.read("metrics"), run.read("episodes")
    assert all(row["updates"] == max(0, row["step"] - 200) // 50 for row in metrics)
    # At most the steps between weights, and three rollouts of 64 steps from each actor.
    assert 0 < max(row["policy_lag_updates"] for row in metrics) <= (200 + 6 * 64) / 50 + 1
    losses = [row["incident"] for row in run.read("events") if row["event"] == "actor lost"]
    assert len(losses) >= 2
    assert losses[-1] == "It sent nothing for 12 seconds."
    assert played() == pairs
    assert all(game["trained_return"] >= game["damage_dealt"] for game in games)
    replays = [run.path / game["replay"] for game in games if "replay" in game]
    assert sorted(replays) == sorted(run.replays.iterdir())
    assert json.loads(cli("replay", "verify", replays[-1], "--game", game, "--json"))["frames"] > 0

    assert set(metrics[-1]) > {"bytes_received", "bytes_published", "learning_cpu_seconds"}

    with pytest.warns(UserWarning, match="trained on a cluster"):
        here = retrorig.resume(run.path, steps=steps + 100, trust_code=True).steps
    finished(lab.start(*shlex.split(resume), "--steps", steps + 200, "--trust-code", **PIPES))
    updates = {row["step"]: row["updates"] for row in run.read("metrics")}
    assert steps + 100 <= here < steps + 200 <= max(updates)
    for start, stop in ((steps, here), (here, max(updates))):
        assert updates[stop] == (stop - 200) // 50
        assert {"event": "resume", "with_buffer": True, "step": start} in run.read("events")


def test_an_actor_that_hangs_while_it_opens_is_lost_but_not_one_that_waits_for_room(lab):
    script = """
import sys, time, ray, retrorig.rollout.cluster.handle as handle

class Hanging:
    def open(self, *_): time.sleep(600)

ray.init(sys.argv[1])
handle._RemoteActor, handle.START_SECONDS = ray.remote(Hanging), 1
waiting, hanging = (handle.ActorHandle(range(1), cpus, 0.5) for cpus in (9, 1))
for actor in (waiting, hanging): actor.launch(None, [], 0, [])
try:
    while not time.sleep(0.1):
        for actor in (waiting, hanging): actor.check_pulse()
except handle.ActorLostError as error: print(actor is hanging, error)
"""
    printed = finished(lab.start("python", "-c", script, ADDRESS, **PIPES))[0]
    assert "True It did not open within 1 seconds." in printed


@pytest.mark.parametrize(
    ("address", "env", "said"),
    [("127.0.0.1:9", {}, "No Ray cluster answers"), (ADDRESS, {"RAY_AUTH_TOKEN": "0"}, "token")],
)
def test_a_cluster_that_cannot_be_joined_is_bad_input(lab, private, address, env, said):
    command = ["retrorig", "train", "--ray", address, "--out", "refused"]
    assert said in finished(lab.start(*command, env=lab.env | env, **PIPES), 2)[1]
    assert not (private / "refused").exists()


def test_self_play_runs_on_the_cluster_and_goes_on_without_it(lab, private):
    flags = f"""train --ray {ADDRESS} --self-play --cpu-share 0 --workers 2 --steps 600
        --snapshot-every-steps 100 --max-episode-steps 20 --buffer-size 999 --out self"""
    finished(lab.start("retrorig", *flags.split(), **PIPES))
    played = Run(private / "self").read("episodes")
    assert {row["side"] for row in played} == {"left", "right"}
    assert len({row["rival"] for row in played} - {"random"}) > 1
    with pytest.warns(UserWarning, match="trained on a cluster"):
        assert retrorig.resume(private / "self", steps=700).steps == 700


def test_a_sweep_takes_its_game_to_the_nodes_and_brings_the_runs_back(lab, private):
    game = shutil.copytree(DOJO, private / "Swept-Genesis")
    flags = f"""sweep --ray {ADDRESS} --game {game} --states level1@6 --seeds 1 --workers 1
        --steps 9 --max-episode-steps 5 --episodes 1 --buffer-size 999 --no-record-best
        --out swept --json"""
    found = json.loads(finished(lab.start("retrorig", *flags.split(), **PIPES))[0])
    assert [run["step"] for run in found["runs"]] == [9]
    assert list(retrorig.evaluate(private / "swept/trial0-seed0", episodes=1)["states"]) == [
        "level1@6"
    ]
