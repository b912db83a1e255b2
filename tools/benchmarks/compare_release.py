"""An earlier commit against this checkout: the same weights from one config, and the speed.

Each side runs in a process of its own. The earlier one trains first, and this checkout is given the
config.toml that it stored. The tool fails if any weights or episodes differ.
"""

import argparse
import hashlib
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
from turns import take_turns

CHECKOUT = Path(__file__).parents[2]
SHORT = {"steps": 4000, "workers": 4, "learning_starts": 500, "max_episode_steps": 200, "seed": 3}
RUNS = {
    "DQN on Dojo": {"states": "level1@1..3", "eval_every_steps": 2000, "eval_episodes": 3},
    "DRQN": {"algo": "drqn"},
    "the ensemble": {"algo": "ensemble", "next_bonus": 0.01, "mask_probability": 0.5},
    "self-play": {"self_play": True, "snapshot_every_steps": 1000, "states": ["versus", "level2"]},
    "CartPole with noise": {"game": "CartPole-v1", "parameter_noise": True},
    "the side loss": {"side_loss": 0.3, "double_q": True, "squash_values": True, "steps": 1500},
    "the backward update": {"game": "CartPole-v1", "backward_update": True, "steps": 1500}
    | {"algo": "ensemble", "heads": 3, "immediate_bonus": 0.1, "next_bonus": 0.1},
    "the search for reward": {"game": "MountainCar-v0", "wrappers": "compare_release:unpaid"}
    | {"search_for_reward": True, "steps": 3000},
}
LEARNER = {"game": "Airstriker-Genesis", "network": "nature", "size": 84, "hidden_units": 512}
LEARNER |= {"train_freq": 4, "learning_starts": 200, "buffer_size": 10_000, "eval_every_steps": 0}
POOL_STEPS, LEARNER_STEPS, WORKERS = 480, 240, 8


def unpaid(env: gymnasium.Env) -> gymnasium.Env:
    return gymnasium.wrappers.TransformReward(env, lambda _: 0.0)


def weights() -> None:
    """Train as each line says, and answer with the run's config, its weights and its episodes."""
    import retrorig

    for line in sys.stdin:
        run = retrorig.train(json.loads(line), trust_code=True).path.absolute()
        digests = [_digest(run / f"checkpoints/{name}.safetensors") for name in ("latest", "best")]
        outcome = [digests, (run / "episodes.jsonl").read_text()]
        print(json.dumps([str(run / "config.toml"), outcome]), flush=True)


def _digest(path: Path) -> str:
    """Hash the online, target and averaged weights, wherever the format keeps them."""
    from safetensors import safe_open

    digest = hashlib.sha256()
    with safe_open(path, "np") as file:
        tree = json.loads(file.metadata()["tree"])
        own = tree["learner"]
        averaged = tree.get("policy") or own["averaged"] or own["network"]
        for named in (own["network"], own["target"], averaged):
            for name in sorted(named):
                digest.update(file.get_tensor(named[name]["$tensor"]).tobytes())
    return digest.hexdigest()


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

    sizes = {"steps": 10**9, "log_every_steps": LEARNER_STEPS, "record_best": False}
    retrorig.train(json.loads(sys.stdin.readline()), **sizes, stop_when=between_turns)


def start(stack: ExitStack, source: Path, job: str) -> subprocess.Popen:
    options = {
        "cwd": stack.enter_context(tempfile.TemporaryDirectory()),
        "env": os.environ
        | {"PYTHONPATH": f"{source}{os.pathsep}{Path(__file__).absolute().parent}"},
    }
    command = [sys.executable, Path(__file__).absolute(), "--job", job]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, **options)
    return stack.enter_context(process)


def turn(side: subprocess.Popen) -> float:
    print(file=side.stdin, flush=True)
    return float(side.stdout.readline())


def trained(side: subprocess.Popen, settings: dict | str) -> tuple[str, list]:
    print(json.dumps(settings), file=side.stdin, flush=True)
    return json.loads(side.stdout.readline())


def same_weights(sources: dict[str, Path]) -> bool:
    same = []
    with ExitStack() as stack:
        old, new = (start(stack, source, "weights") for source in sources.values())
        for name, settings in RUNS.items():
            config, expected = trained(old, SHORT | settings)
            same.append(trained(new, config)[1] == expected)
            verdict = "the same" if same[-1] else "DIFFERENT"
            print(f"{name}: {verdict} weights and episodes", flush=True)
    return all(same)


def compare(sources: dict[str, Path], jobs: list[str], rounds: int) -> None:
    same = "weights" not in jobs or same_weights(sources)
    for job in (job for job in jobs if job != "weights"):
        with ExitStack() as stack:
            sides = {name: start(stack, source, job) for name, source in sources.items()}
            if job == "learner":
                brief = LEARNER | {"workers": WORKERS, "steps": 1}
                config, _ = trained(start(stack, sources["old"], "weights"), brief)
                for side in sides.values():
                    print(json.dumps(config), file=side.stdin, flush=True)
            rates = take_turns({name: partial(turn, side) for name, side in sides.items()}, rounds)
        ratios = np.divide(rates["new"], rates["old"])
        error = statistics.stdev(ratios) / rounds**0.5
        print(f"{job}: {ratios.mean():.3f} ± {error:.3f} of the earlier speed", flush=True)
    if not same:
        sys.exit(1)


@contextmanager
def checkouts(commit: str) -> Iterator[dict[str, Path]]:
    """Unpack a commit, and yield its sources as "old" and this checkout's as "new"."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        for library in CHECKOUT.glob("src/**/genesis.so"):  # It is built, so no commit holds it.
            for fast in Path(folder).glob("src/retrorig/*/fast"):
                shutil.copy(library, fast)
        yield {"old": Path(folder, "src"), "new": CHECKOUT.absolute() / "src"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="cf1b169")
    parser.add_argument("--rounds", type=int, default=20, help="of turns")
    jobs = ["weights", "pool", "learner"]
    parser.add_argument("--only", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        warnings.simplefilter("ignore")
        {"weights": weights, "pool": pool, "learner": learner}[options.job]()
        return
    with checkouts(options.commit) as sources:
        compare(sources, options.only, options.rounds)


if __name__ == "__main__":
    main()
