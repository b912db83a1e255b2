"""How the pool and training scale, in turns with an earlier commit. Every figure is a median.

Each side runs in a process of its own, and works only during its turns.
"""

import argparse
import inspect
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import gymnasium
import numpy as np
import psutil
from compare_release import checkouts
from turns import take_turns

DOJO = {"game": "Dojo-Genesis", "size": [40, 48], "crop": [0, 48, 256, 160]}
TRAININGS = {
    "Dojo": {"game": "Dojo-Genesis"},
    "ALE/Seaquest-v5": {"game": "ALE/Seaquest-v5"},
    "DRQN on Dojo": {"game": "Dojo-Genesis", "algo": "drqn"},
}
SLOWER = 20  # The stand-ins sleep this many times as long, so that two cores suffice.
# Training tells glibc this itself, and the jobs without a network should have the same.
KEEP_FREED = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
Figures = dict[str, float]


class Frames(gymnasium.Env):
    """Sleeps until it is told to, which stands for emulating a frame."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(0, 1, (1,), np.float32)
    until = 0.0

    def reset(self, **_: Any) -> tuple:
        return np.zeros(1, np.float32), {}

    def step(self, action: int) -> tuple:
        if (left := self.until - time.perf_counter()) > 0:
            time.sleep(left)
        return np.zeros(1, np.float32), 0, False, False, {}


class StandIn(gymnasium.Wrapper):
    """Takes as many frames and as long as a step drawn from Dojo's, and pays that time."""

    def __init__(self, env: gymnasium.Env, steps: list[tuple[int, float]]) -> None:
        super().__init__(env)
        self._steps = steps
        self._rng = np.random.default_rng(os.getpid())

    def step(self, action: int) -> tuple:
        started = time.perf_counter()
        frames, seconds = self._steps[self._rng.integers(len(self._steps))]
        for frame in range(1, frames + 1):
            if frame == frames or frame % 12 == 0:
                Frames.until = started + seconds * frame / frames
            obs, _, *rest = self.env.step(action)
        return obs, seconds, *rest


class Drawn:
    """A policy that costs next to nothing."""

    def __init__(self, actions: int) -> None:
        self._draw = partial(np.random.default_rng(0).integers, actions)

    def act(self, inputs: Any, policy_state: Any) -> Any:
        actions = self._draw(size=len(inputs.first))
        return SimpleNamespace(
            actions=actions, values=np.zeros(len(actions)), policy_state=policy_state
        )


def dojo_steps(count: int) -> list[tuple[int, float]]:
    """Return the frames and seconds of one emulator's steps. A reset counts as the pool has it."""
    import retrorig
    from retrorig.pool.slices import SLICES_PER_RESET

    rng, steps = np.random.default_rng(0), []
    with retrorig.make_env(retrorig.EnvSpec(**DOJO), "level4") as env:
        env.reset(seed=0)
        emulator = env.unwrapped.backend.emulator
        for _ in range(count):
            frames, started = emulator.frames_played, time.thread_time()
            if any(env.step(rng.integers(env.action_space.n))[2:4]):
                env.reset()
                frames -= 12 * SLICES_PER_RESET
            steps.append((emulator.frames_played - frames, time.thread_time() - started))
    return steps


def random_play(stack: ExitStack, spec: Any, workers: int) -> tuple[Any, Callable[[], Any]]:
    """Return a pool as training opens it, and what plays one batch on it without a network."""
    import retrorig
    from retrorig.rollout.runner import Runner

    lean = {"_infos": False} if "groups" in retrorig.Config.model_fields else {}
    pool = stack.enter_context(retrorig.WorkerPool(spec, workers, **lean))
    groups = {"groups": 2} if lean else {}
    runner = Runner(pool, np.random.default_rng(0), **groups)
    return pool, partial(runner.step, Drawn(pool.action_space.n), 0.01)


def master(stack: ExitStack, workers: int, steps: int) -> Iterator[Figures]:
    import retrorig

    pool, play = random_play(stack, retrorig.EnvSpec(**DOJO), workers)
    while True:
        pool.take_cpu_seconds()
        done, started = 0, time.thread_time()
        while done < steps:
            done += len(play().workers)
        own = (time.thread_time() - started) / done
        private = [psutil.Process(pid).memory_full_info().uss for pid in pool.pids]
        yield {
            f"the master's CPU time for a step of {workers} workers, ms": 1e3 * own * workers,
            "a worker's CPU time for a step, ms": 1e3 * pool.take_cpu_seconds() / done,
            "the largest private memory of a worker, MB": max(private) / 1e6,
        }


def busy(stack: ExitStack, workers: int, seconds: float, steps: list) -> Iterator[Figures]:
    import retrorig

    stand_in = partial(StandIn, steps=[(frames, SLOWER * own) for frames, own in steps])
    spec = retrorig.EnvSpec(factory=Frames, wrappers=[stand_in], max_episode_steps=0)
    play = random_play(stack, spec.replace(frame_skip=1, clip_rewards=False), workers)[1]
    while True:
        for _ in range(50):  # These take up the steps that ended during the other side's turn.
            play()
        slept, started = 0.0, time.perf_counter()
        while time.perf_counter() < started + seconds:
            slept += float(play().step.reward.sum())
        share = slept / workers / (time.perf_counter() - started)
        yield {f"the time that {workers} stand-ins are busy, %": 100 * share}


def first_step(stack: ExitStack, workers: int, flags: str) -> Iterator[Figures]:
    while True:
        run = Path(stack.enter_context(tempfile.TemporaryDirectory()), "run")
        command = f"-m retrorig train --workers {workers} {flags} --log-every-steps 1 --out".split()
        started, log = time.perf_counter(), run / "metrics.jsonl"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([sys.executable, *command, run], **pipes) as trainer:
            while not (log.exists() and log.stat().st_size):
                assert trainer.poll() is None, trainer.stdout.read()
                time.sleep(0.01)
            seconds = time.perf_counter() - started
            trainer.kill()
        yield {f"from `train --workers {workers} {flags}` to the first step, s": seconds}


def stored_config(stack: ExitStack, settings: dict) -> Iterator[str]:
    import retrorig

    yield str(retrorig.train(settings, steps=1).path.absolute() / "config.toml")


def training(config: str, steps: int) -> None:
    """Train with the earlier side's settings. Each side does the work in its own best way."""
    import retrorig

    own = {"groups": 0, "fused": True} if "groups" in retrorig.Config.model_fields else {}
    started: list[float] = []

    def between_turns(row: dict) -> bool:
        if started:
            figures = {"steps a second": steps / (time.perf_counter() - started.pop())}
            for job in ("acting", "learning", "waiting", "emulating"):
                figures[f"{job}, ms a step"] = 1e3 * row[f"seconds_{job}"] / steps
            print(json.dumps(figures), flush=True)
        if not sys.stdin.readline():
            os._exit(0)
        started.append(time.perf_counter())
        return False

    sizes = {"steps": 10**9, "log_every_steps": steps, "threads": 0}
    retrorig.train(config, **own, **sizes, stop_when=between_turns)


def serve(name: str) -> None:
    """Do a turn of a job for each line of input. The first line has the job's arguments."""
    warnings.simplefilter("ignore")
    job, arguments = globals()[name], json.loads(sys.stdin.readline())
    if not inspect.isgeneratorfunction(job):
        job(*arguments)
    with ExitStack() as stack:
        for _, figures in zip(sys.stdin, job(stack, *arguments), strict=False):
            print(json.dumps(figures), flush=True)


def side(stack: ExitStack, source: Path, job: Callable, *arguments: Any) -> Callable[[], Any]:
    """Start a job on one side's sources, and return what has it take a turn."""
    script = Path(__file__).absolute()
    process = subprocess.Popen(
        [sys.executable, script, "--job", job.__name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=(errors := stack.enter_context(tempfile.TemporaryFile("w+"))),  # noqa: SIM115
        text=True,
        cwd=stack.enter_context(tempfile.TemporaryDirectory()),
        env=os.environ
        | (KEEP_FREED if job is master else {})
        | {"PYTHONPATH": f"{source}{os.pathsep}{script.parent}"},
    )
    print(json.dumps(arguments), file=stack.enter_context(process).stdin, flush=True)

    def turn() -> Any:
        print(file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            errors.seek(0)
            sys.exit(errors.read())
        return json.loads(line)

    return turn


def compare(sources: dict[str, Path], rounds: int, job: Callable, *arguments: Any) -> Figures:
    """Print both sides' medians, and return the new side's."""
    with ExitStack() as stack:
        turns = {name: side(stack, source, job, *arguments) for name, source in sources.items()}
        found: dict[str, Any] = take_turns(turns, rounds)
    old, new = (
        {key: statistics.median(one[key] for one in found[name]) for key in found[name][0]}
        for name in ("old", "new")
    )
    for key, before in old.items():
        ratio = f"{new[key] / before:.2f} times" if before else ""
        print(f"  {key}: {before:.4g} before, {new[key]:.4g} now, {ratio}", flush=True)
    return new


def print_expected(measured: Figures, busy_share: float, thread_gain: float) -> None:
    """Calculate from one training's costs on one thread: the master or the workers set the pace."""
    from retrorig.config import host

    learning = measured["learning, ms a step"]
    rest = 1e3 / measured["steps a second"] - measured["waiting, ms a step"] - learning
    by_master = 1e3 / (rest + learning / thread_gain)
    for cores in (8, 16, 32):
        with mock.patch.object(host, "cores", return_value=cores):
            emulating = min(max(16, host.suited_workers()), cores - host.suited_threads())
        by_workers = 1e3 * emulating * busy_share / measured["emulating, ms a step"]
        print(
            f"  calculated for {cores} cores: {min(by_master, by_workers):,.0f} steps a second "
            f"(the master allows {by_master:,.0f}, and the workers {by_workers:,.0f})"
        )


def main() -> None:
    jobs = ["master", "busy", "start", *TRAININGS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="cf1b169")
    parser.add_argument("--only", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--rounds", type=int, default=3, help="of turns, after one to warm up")
    parser.add_argument("--scale", type=float, default=1, help="of workers and steps, for a trial")
    parser.add_argument(
        "--thread-gain",
        type=float,
        default=1,
        help="of an update on several threads, for the calculation",
    )
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        serve(options.job)
        return

    def scaled(count: int) -> int:
        return max(1, round(count * options.scale))

    busy_share = None
    with checkouts(options.commit) as sources:
        measure = partial(compare, sources, options.rounds)
        for job in options.only:
            print(job, flush=True)
            if job == "master":
                measure(master, scaled(64), scaled(4096))
            elif job == "busy":
                (share,) = measure(busy, scaled(32), scaled(3), dojo_steps(scaled(4000))).values()
                busy_share = share / 100
            elif job == "start":
                for flags in ("--states level1", ""):  # With none named, there are 24 now.
                    compare(sources, min(2, options.rounds), first_step, scaled(16), flags)
            else:
                steps = 16 * scaled(125)
                settings = TRAININGS[job] | {
                    "workers": 16,
                    "learning_starts": steps,
                    "precision": "float32",
                }
                with ExitStack() as stack:
                    config = side(stack, sources["old"], stored_config, settings)()
                    measured = measure(training, config, steps)
                if busy_share:
                    print_expected(measured, busy_share, options.thread_gain)


if __name__ == "__main__":
    main()
