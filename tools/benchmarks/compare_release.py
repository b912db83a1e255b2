"""An earlier commit against this checkout: the same weights from the same seed, and the speed.

Each side runs in a process of its own, and uses only names that were released. It fails if any
weights differ.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from turns import take_turns

CHECKOUT = Path(__file__).parents[2]
SHORT = {"steps": 4000, "workers": 4, "warmup_steps": 500, "max_episode_steps": 200, "seed": 3}
RUNS = {
    "DQN on Dojo": {"states": "level1@1..3", "eval_every_steps": 2000, "eval_games": 3},
    "DRQN": {"algo": "drqn"},
    "the ensemble": {"algo": "ensemble", "next_bonus": 0.01, "mask_probability": 0.5},
    "self-play": {"self_play": True, "snapshot_every_steps": 1000, "states": ["versus", "level2"]},
    "CartPole with noise": {"game": "CartPole-v1", "parameter_noise": True},
}
LEARNER = {"network": "nature", "size": 84, "hidden_units": 512, "train_every_steps": 4}
LEARNER |= {"warmup_steps": 200, "memory_steps": 10_000, "eval_every_steps": 0}
POOL_STEPS, LEARNER_STEPS, WORKERS = 480, 240, 8


def weights() -> None:
    from safetensors.numpy import load_file

    import retrorig

    for settings in RUNS.values():
        run = retrorig.train(SHORT | settings).path
        arrays = load_file(run / "checkpoints" / "best.safetensors")
        arrays |= {f"latest {k}": a for k, a in _learner(run / "checkpoints/latest.safetensors")}
        digest = hash(tuple(hash(tuple(arrays[name].ravel().tolist())) for name in sorted(arrays)))
        print(json.dumps([digest, (run / "episodes.jsonl").read_text()]), flush=True)


def _learner(path: Path) -> list[tuple[str, np.ndarray]]:
    from safetensors import safe_open

    with safe_open(path, "np") as file:
        named = json.loads(file.metadata()["tree"])["learner"]["network"]
        return [(name, file.get_tensor(place["$tensor"])) for name, place in named.items()]


def pool() -> None:
    import retrorig

    rng = np.random.default_rng(0)
    with retrorig.WorkerPool(retrorig.EnvSpec(game="Airstriker-Genesis"), WORKERS) as workers:
        workers.reset()
        for _ in sys.stdin:
            started = time.perf_counter()
            for actions in rng.integers(6, size=(POOL_STEPS // WORKERS, WORKERS)):
                workers.step(actions)
            print(POOL_STEPS / (time.perf_counter() - started), flush=True)


def learner() -> None:
    import retrorig

    started = []

    def between_turns(row: dict) -> bool:
        if started:
            print(LEARNER_STEPS / (time.perf_counter() - started.pop()), flush=True)
        over = not sys.stdin.readline()
        started.append(time.perf_counter())
        return over

    sizes = {"workers": WORKERS, "log_every_steps": LEARNER_STEPS, "record_best": False}
    retrorig.train({"game": "Airstriker-Genesis"} | LEARNER | sizes, stop_when=between_turns)


def start(stack: ExitStack, source: Path, job: str) -> subprocess.Popen:
    options = {
        "cwd": stack.enter_context(tempfile.TemporaryDirectory()),
        "env": os.environ | {"PYTHONPATH": str(source)},
    }
    command = [sys.executable, Path(__file__).absolute(), "--job", job]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, **options)
    return stack.enter_context(process)


def turn(side: subprocess.Popen) -> float:
    print(file=side.stdin, flush=True)
    return float(side.stdout.readline())


def same_weights(sources: dict[str, Path]) -> bool:
    with ExitStack() as stack:
        old, new = (start(stack, source, "weights").stdout for source in sources.values())
        same = {name: json.loads(old.readline()) == json.loads(new.readline()) for name in RUNS}
    for name, alike in same.items():
        print(f"{name}: {'the same' if alike else 'DIFFERENT'} weights and episodes", flush=True)
    return all(same.values())


def compare(sources: dict[str, Path], jobs: list[str], rounds: int) -> None:
    same = "weights" not in jobs or same_weights(sources)
    for job in (job for job in jobs if job != "weights"):
        with ExitStack() as stack:
            sides = {name: start(stack, source, job) for name, source in sources.items()}
            rates = take_turns({name: partial(turn, side) for name, side in sides.items()}, rounds)
        ratios = np.divide(rates["new"], rates["old"])
        error = statistics.stdev(ratios) / rounds**0.5
        print(f"{job}: {ratios.mean():.3f} ± {error:.3f} of the earlier speed", flush=True)
    if not same:
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="f7d2579")
    parser.add_argument("--rounds", type=int, default=20, help="of turns")
    jobs = ["weights", "pool", "learner"]
    parser.add_argument("--only", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        warnings.simplefilter("ignore")
        {"weights": weights, "pool": pool, "learner": learner}[options.job]()
        return
    archive = subprocess.check_output(["git", "archive", options.commit], cwd=CHECKOUT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        sources = {"old": Path(folder, "src"), "new": CHECKOUT / "src"}
        compare(sources, options.only, options.rounds)


if __name__ == "__main__":
    main()
