"""Long trials of what an overnight run has to survive. Each fails unless its checks hold."""

import argparse
import itertools
import json
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import psutil

import retrorig
from retrorig.store.run import Run

BRIEF = "--states level4 --eval-every-steps 0 --learning-starts 100 --max-episode-steps 30"


class Stamped(gymnasium.ObservationWrapper):
    """Writes the step's number within its episode into the picture, so that a splice shows."""

    def reset(self, **options: Any) -> Any:
        self._steps = itertools.count()
        return super().reset(**options)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        observation[-1, :2] = divmod(next(self._steps), 256)
        return observation


def start(*arguments: object) -> psutil.Popen:
    words = [word for argument in arguments for word in str(argument).split(" ")]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen(
        [sys.executable, "-m", "retrorig", *words], cwd=Path(__file__).parent, **quiet
    )


def log(run: Path, name: str) -> list[dict[str, Any]]:
    path = run / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def so_far(run: Path, name: str) -> list[dict[str, Any]]:
    """While the trainer runs, when a line may be half written."""
    return Run(run).read(name)


def wait_until(condition: Any, process: psutil.Popen) -> None:
    while not condition():
        assert process.poll() is None, f"the trainer ended with status {process.returncode}"
        time.sleep(0.05)


def check_logs(run: Path) -> None:
    steps = [row["step"] for row in log(run, "metrics")]
    games = [(row["step"], row["worker"]) for row in log(run, "episodes")]
    assert steps == sorted(set(steps)) and games == sorted(set(games)), "a line is out of order"
    assert log(run, "metrics")[-1]["games"] == len(games), "the logs disagree"
    assert all((run / row["replay"]).is_file() for row in log(run, "episodes") if "replay" in row)


def transitions_kept(run: Path) -> int:
    """Checks every transition in the run's saved replay buffer, and counts them."""
    from retrorig.buffers.archive import Archive
    from retrorig.buffers.build import make_buffer
    from retrorig.buffers.frames import ACTED
    from retrorig.store.rotation import newest_whole

    config, count = Run(run).config(trust_code=True), 0
    rng = np.random.default_rng(0)
    shapes = {"pixels": (1, *config.env.size)}
    buffer = make_buffer(shapes, config.env.frame_stack, config.workers, config.learner, rng)
    Archive(buffer).load(
        Run(run).buffer, newest_whole(Run(run))["buffer"], config.learner.buffer_size
    )
    for worker, newest in enumerate(buffer.store.newest):
        slots = buffer.slots(np.arange(newest + 1), worker)
        stamps, acted = slots["pixels"][:, 0, -1, :2] @ [256, 1], slots["kind"][:-1] == ACTED
        assert (np.diff(stamps)[acted] == 1).all(), "a transition spans two games"
        assert (stamps == slots["age"]).all(), "a stack spans two games"
        count += acted.sum()
    return count


def incidents(run: Path) -> list[dict[str, Any]]:
    return [row for row in so_far(run, "events") if "incident" in row]


def workers_of(trainer: psutil.Process) -> list[psutil.Process]:
    return [worker for server in trainer.children() for worker in server.children()]


def workers(run: Path, kills: int = 100, hangs: int = 10) -> str:
    """SIGSTOP stands in for a hang: the worker emulates nothing, and handles no signal."""
    settings = "--workers 4 --groups 2 --deadline-seconds 2 --side-loss 0 --wrappers soak:Stamped"
    trainer = start("train", BRIEF, settings, "--log-every-steps 100 --minutes 30 --out", run)
    faults = random.sample([signal.SIGKILL] * kills + [signal.SIGSTOP] * hangs, kills + hangs)
    for done, fault in enumerate(faults, 1):
        games = len(so_far(run, "episodes"))
        wait_until(lambda games=games: len(so_far(run, "episodes")) >= games + 2, trainer)
        random.choice(workers_of(trainer)).send_signal(fault)
        wait_until(lambda done=done: len(incidents(run)) == done, trainer)
    trainer.terminate()
    assert trainer.wait() == 128 + signal.SIGTERM
    check_logs(run)
    hung = sum("no progress" in row["incident"] for row in incidents(run))
    assert hung == hangs and all(row["steps"] == 30 for row in log(run, "episodes"))
    return (
        f"{len(incidents(run)) - hung} kills and {hung} hangs logged; "
        f"{len(log(run, 'episodes'))} games; {transitions_kept(run)} transitions, none spliced"
    )


def master(run: Path, kills: int = 30) -> str:
    """Every other kill waits for a checkpoint to be half written."""
    from retrorig.store.checkpoint import load_checkpoint

    def writing() -> bool:
        return any((run / "checkpoints").rglob(".*.part"))

    def newest() -> dict[str, Any]:
        return load_checkpoint(run / "checkpoints" / "latest.safetensors")

    often = "--workers 2 --groups 2 --log-every-steps 10 --buffer-size 500"
    trainer = start("train", BRIEF, often, "--checkpoint-every-steps 40 --steps 1e6 --out", run)
    in_write, outlived, reached = 0, 0.0, 0
    for kill in range(kills):
        marker = run / "checkpoints" / "latest.safetensors"
        wait_until(lambda: marker.exists() and newest()["steps"] > reached, trainer)  # noqa: B023
        children = trainer.children(recursive=True)
        time.sleep(random.uniform(0, 0.5))
        while kill % 2 and not writing():
            pass
        trainer.kill()
        killed = time.monotonic()
        while any(running(children)):
            time.sleep(0.005)
        outlived, in_write = max(outlived, time.monotonic() - killed), in_write + writing()
        trainer.wait()
        reached = newest()["steps"]
        trainer = start("resume", run, *(["--steps", reached + 100] if kill == kills - 1 else []))
    assert trainer.wait() == 0 and outlived < 5
    check_logs(run)
    whole = run.with_name("whole")
    assert start("train", run / "config.toml", "--out", whole).wait() == 0
    weights = load_checkpoint(whole / "checkpoints" / "latest.safetensors")["learner"]["network"]
    assert all(weights[name].equal(ours) for name, ours in newest()["learner"]["network"].items())
    return (
        f"{kills} kills, {in_write} of them in mid-write, and as many resumes; workers outlived "
        f"the master by {outlived:.2f} s at most; the same weights as a run never stopped"
    )


def running(processes: list[psutil.Process]) -> Iterator[bool]:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield process.status() != psutil.STATUS_ZOMBIE


def memory(run: Path, minutes: int = 30) -> str:
    """Private memory, swapped pages included, of a run that evaluates, records and checkpoints."""
    settings = "--character all --side either --record-every 50 --buffer-size 20000 --steps 1e9"
    trainer = start("train", settings, "--checkpoint-every-steps 20000 --out", run)
    wait_until(lambda: so_far(run, "evaluations"), trainer)
    wait_until(lambda: so_far(run, "metrics")[-1]["step"] > 40_000, trainer)
    watched, samples = (trainer, *workers_of(trainer)[:16]), []
    for _ in range(6 * minutes + 1):
        used = [process.memory_full_info() for process in watched]
        samples.append([(m.uss + m.swap) / 1e6 for m in used])
        time.sleep(10)
    trainer.terminate()
    trainer.wait()
    first, last = np.median(samples[:12], 0), np.median(samples[-12:], 0)
    found = (
        f"over {minutes} minutes and {log(run, 'metrics')[-1]['step']:,} steps, the master went "
        f"from {first[0]:.0f} to {last[0]:.0f} MB and a worker from {first[1]:.0f} to {last[1]:.0f}"
    )
    assert last.sum() < 1.05 * first.sum(), found
    return found


def step_time(run: Path) -> str:
    """The master's side of a step, on made-up frames, with the two sizes taking turns."""
    import torch

    from retrorig.agents.dqn.learner import QLearner
    from retrorig.agents.networks import make_network
    from retrorig.buffers.build import make_buffer
    from retrorig.config.learner import LearnerConfig
    from retrorig.records import Experience, PolicyState

    torch.set_num_threads(1)
    rng, config = np.random.default_rng(0), LearnerConfig(network="small", hidden_units=256)
    config = config.replace(buffer_size=1_050_000, prioritized=True)
    obs, zeros = rng.integers(256, size=(8, 4, 42, 42), dtype=np.uint8), np.zeros(8, int)
    step = retrorig.Step(obs, zeros, zeros > 0, zeros > 0, [], [])
    experience = Experience(np.arange(8), zeros, step, PolicyState())
    learner = QLearner(make_network({"pixels": (4, 42, 42)}, 25, config, 0, torch.device("cpu")))
    buffers = {n: make_buffer({"pixels": (1, 42, 42)}, 4, 8, config, rng) for n in (10**5, 10**6)}
    for stored, filled in buffers.items():
        filled.begin(range(8), {"pixels": obs})
        for _ in range(stored // 8):
            filled.add(experience)
    times: dict[int, list[float]] = {stored: [] for stored in buffers}
    for _, (stored, filled) in itertools.product(range(400), buffers.items()):
        started = time.thread_time()
        filled.add(experience)
        learner.learn(filled)
        times[stored].append(1000 * (time.thread_time() - started))
    few, many = map(statistics.median, times.values())
    found = f"{few:.2f} ms with 100,000 steps stored and {many:.2f} ms with 1,000,000"
    assert many < 1.1 * few, found
    return found


def crowd(run: Path, count: int = 64) -> str:
    from retrorig.pool.forking import start_server

    start_server()
    me = psutil.Process()
    before, started = (me.num_fds(), me.children(True)), time.monotonic()
    with retrorig.WorkerPool(retrorig.EnvSpec(), count, max_failures=0) as pool:
        pool.reset()
        pool.step([0] * count)
        ready = time.monotonic()
    assert (me.num_fds(), me.children(True)) == before
    stopping = time.monotonic() - ready
    return f"{count} workers started in {ready - started:.0f} s and stopped in {stopping:.1f} s"


def resets(run: Path, count: int = 1000) -> str:
    with retrorig.WorkerPool(retrorig.EnvSpec(game="Boxing-Atari2600"), 1) as pool:
        sizes = []
        for _ in range(count):
            pool.reset()
            sizes.append(psutil.Process(pool.pids[0]).memory_info().rss / 1e6)
    first, last = max(sizes[:100]), max(sizes[-100:])
    assert last < first + 3
    return f"a worker's peak was {first:.0f} MB in the first 100 and {last:.0f} MB in the last"


def main() -> None:
    trials = {
        trial.__name__: trial for trial in (workers, master, memory, step_time, crowd, resets)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=trials, default=list(trials))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"{name}: {trials[name](Path(folder, 'run'))}", flush=True)
            finally:
                for child in psutil.Process().children():
                    child.kill()


if __name__ == "__main__":
    main()
