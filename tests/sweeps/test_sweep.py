import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from retrorig.sweeps import search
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
