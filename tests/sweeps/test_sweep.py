import csv
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from stored import SWEEP
from support import DOJO, rows

from retrorig.config.run import Config
from retrorig.store.run import Run
from retrorig.sweeps import cluster, search
from retrorig.sweeps.inherit import inherited
from retrorig.sweeps.spec import SweepSpec, Trial

REST = {"seeds": [0, 1], "episodes": 1, "early_stopping": True}


def test_a_sweep_outlives_a_kill_and_a_failed_trial(cli):
    flags = """--game CartPole-v1 --vary buffer_size 999 1e12 --seeds 2
        --workers 1 --steps 30 --max-episode-steps 9 --episodes 1 --no-record-best --out s"""
    flags = flags.split()
    first = subprocess.Popen([sys.executable, "-m", "retrorig", "sweep", *flags])
    while not Path("s/trial0-seed1/config.toml").exists():
        assert first.poll() is None
        time.sleep(0.05)
    first.kill()
    first.wait()
    done = Path("s/trial0-seed0/evaluations.jsonl").read_text()
    assert "another sweep" in cli("sweep", *flags, "--gamma", 0.5, status=2)
    good, bad = json.loads(cli("sweep", "s", "--at-once", 2, "--json"))["trials"]
    assert (list(good["scores"]), bad["scores"]) == (["0", "1"], {})
    assert "GB is free" in bad["failures"]["0"]
    assert Path("s/trial0-seed0/evaluations.jsonl").read_text() == done
    assert [
        row["seed"] for row in csv.DictReader(Path("s/results.csv").read_text().splitlines())
    ] == ["0", "1"]
    assert "Random play" in Path("s/report.html").read_text()


def test_a_search_closes_in_on_the_best_and_gives_up_on_poor_trials():
    spec = SweepSpec.of(
        [["lr", "1e-5..1e-1"], ["n_step", "1..9"], ["size", "40,48", "36"]], 40, **REST
    )
    for _ in range(spec.count):
        values = search.next_values(spec)
        spec.trials.append(Trial(values=values, scores={0: -abs(values["n_step"] - 7)}))
    assert sum(trial.mean for trial in spec.trials[-15:]) / 15 > -1.8  # By chance it is -2.7.
    assert min(trial.values["learning_rate"] for trial in spec.trials) < 1e-3
    by_score = sorted(spec.trials, key=lambda trial: trial.mean)
    assert [search.is_hopeless(spec, by_score[end]) for end in (0, -1)] == [True, False]


@pytest.mark.parametrize(
    ("vary", "cause"),
    [("gama 0.9", "Did you mean gamma"), ("gamma 0.9 2", "gamma = '2'"), ("lr", "its values")],
)
def test_a_bad_value_is_refused_before_anything_runs(cli, vary, cause):
    assert cause in cli("sweep", "--vary", *vary.split(), "--out", "s", status=2)
    assert not Path("s").exists()


def test_a_sweep_scores_against_its_opponent_shows_that_score_and_takes_more_seeds(
    cli, monkeypatch
):
    monkeypatch.setattr("retrorig.report.making.make_baselines", lambda *_, **__: None)
    monkeypatch.setattr("retrorig.report.making.make_clips", lambda *_: None)
    flags = """--against random --seeds 1 --workers 1 --steps 20 --eval-every-steps 20 --episodes 1
        --max-episode-steps 30 --buffer-size 999 --no-record-best --out s"""
    cli("sweep", *flags.split())
    assert "Only --seeds" in cli("sweep", "s", "--episodes", 2, status=2)
    found = json.loads(cli("sweep", "s", "--seeds", 2, "--json"))
    (trial,) = found["trials"]
    assert {str(run["seed"]): run["score"] for run in found["runs"]} == trial["scores"]
    assert list(trial["scores"]) == ["0", "1"]
    in_training, swept = rows("s/trial0-seed1/evaluations.jsonl")
    assert in_training["episodes"] > swept["episodes"]
    assert (list(swept["states"]), swept["as_trained"]) == (["versus v random"], True)
    first, second = (Run(Path(f"s/trial0-seed{seed}")).settings() for seed in (0, 1))
    assert first | {"seed": 1} == second


def test_a_stored_sweep_against_an_agent_gives_up_its_scores_against_the_cpu():
    for against, scores in (((), {0: -1}), ("random", {})):
        spec = SweepSpec.read(SWEEP / "sweep.json", Config(against=against))
        assert spec.trials[0].scores == scores


def test_a_trial_inherits_only_what_its_values_have_no_bearing_on():
    def kept(name, value):
        return inherited({name: value}, [({name: "same"}, Run(SWEEP / "trial0-seed0"))]).keys()

    assert {"actions", "states", "gamma", "n_step"} <= kept("gamma", "same")
    assert {"actions", "states", "gamma", "n_step"} & kept("gamma", "0.5") == {"actions", "states"}
    assert {"actions", "states"} & kept("states", "other") == {"actions"}
    assert not kept("game", "other")


def test_a_ray_sweep_names_bfloat16_to_a_cpu_only_if_asked(monkeypatch):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: True)
    assert cluster._choices("cpu", "auto")["precision"] == "float32"
    assert cluster._choices("cpu", "bfloat16")["precision"] == "bfloat16"


def test_a_ray_sweep_resolves_auto_once_and_reserves_the_gpu(monkeypatch):
    """Ray is a stand-in here, whose nodes claim a GPU."""
    calls = []

    def remote(num_cpus, num_gpus):
        def task(function):
            def call(*arguments):
                calls.append((num_gpus, arguments[0]))
                if function is cluster._choices:
                    return function("cpu", "float32") | {"device": "cuda"}
                return 1.0, b"PK\5\6" + bytes(18)  # An empty zip.

            return SimpleNamespace(remote=call)

        return task

    ray = SimpleNamespace(remote=remote, get=lambda result: result)
    ray.cluster_resources = lambda: {"GPU": 1}
    monkeypatch.setattr(cluster, "ray", ray)
    trainers = cluster.RayTrainers(2)
    config = Config(integration=shutil.copytree(DOJO, Path("Dojo-Genesis")))
    for name in "ab":
        trainers.score(config, Run(Path(name)), 1)
    asked, *trained = calls
    assert asked == (1, "auto")
    sent = [(gpus, one.device, one.learner.precision, one.env.integration) for gpus, one in trained]
    assert sent == [(1, "cuda", "float32", None)] * 2
