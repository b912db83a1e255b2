"""The time of one update, on each path and number of threads, and on a GPU if there is one.

It needs only PyTorch and NumPy, and runs from a checkout with nothing installed. With --against,
an earlier commit takes turns too, which needs all of that commit's dependencies.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import torch
from turns import take_turns

SOURCE = Path(__file__).absolute().parents[2] / "src"
# The settings are written out, because an earlier commit's defaults may be others.
RECIPE = {"network": "conv-axes", "pixel_scaling": "motion", "layer_norm": True, "double_q": False}
RECIPE |= {"hidden_units": 256, "hidden_layers": 2, "value_bins": 32, "factored_actions": True}
RECIPE |= {"advantage_learning": 0.5, "prioritized": True, "batch_size": 64, "train_freq": 16}
RECIPE |= {"learning_rate": 1e-3, "rate_halving_steps": 200_000, "average_steps": 5_000}
FIGHT = RECIPE | {"gamma": 0.94, "n_step": 3, "weight_decay": 0.3, "side_loss": 0.3}
DRQN = FIGHT | {"algo": "drqn", "batch_size": 8, "train_freq": 24, "play_averaged": False}
MEDIUM = RECIPE | {"channels": (32, 16, 16, 16)}
LONG = RECIPE | {"channels": (32, 32, 32, 32), "weight_decay": 0.15}
LARGE = RECIPE | {
    "channels": (64, 64, 64, 32),
    "hidden_units": 512,
    "batch_size": 128,
    "train_freq": 32,
}
NETWORKS = {  # One frame's shape, the stack, and the settings.
    "Dojo": ((1, 40, 48), 3, FIGHT),
    "DRQN": ((1, 40, 48), 1, DRQN),
    "Any game": ((3, 40, 40), 4, RECIPE),
    "Medium run": ((3, 40, 40), 4, MEDIUM),
    "Long run": ((3, 40, 40), 4, LONG),
    "GPU preset": ((3, 80, 80), 4, LARGE),
}
ACTIONS, WORKERS, LABELS, STEPS = 25, 16, 20, 120
MEASURES = ("update", "with sampling", "acting")
TURN_SECONDS = 0.12


def stand_in_for_what_is_missing() -> None:
    """The learner imports these packages, but only to check settings and to ask about the host."""

    class Unchecked:
        def __init__(self, **settings: object) -> None:
            vars(self).update(settings)

    for name in ("cloudpickle", "gymnasium", "loky", "psutil", "pydantic"):
        if not find_spec(name):
            sys.modules[name] = MagicMock(**{"virtual_memory.return_value.available": 2**40})
            if name == "pydantic":
                sys.modules["retrorig.config.settings"] = MagicMock(Settings=Unchecked)


def frames(shape: tuple[int, ...], busy: bool) -> np.ndarray:
    """Return (steps, workers, *shape): two figures that wander over a still stage.

    They cover about as many of the first layer's patches as Dojo's fighters do, which is a third.
    """
    rng = np.random.default_rng(0)
    if busy:
        return rng.integers(256, size=(STEPS, WORKERS, *shape), dtype=np.uint8)
    channels, height, width = shape
    tall, wide = height // 2, width // 6
    pictures = np.tile(rng.integers(256, size=shape, dtype=np.uint8), (STEPS, WORKERS, 1, 1, 1))
    for worker, _ in np.ndindex(WORKERS, 2):
        walk = rng.integers(width) + rng.integers(-1, 2, STEPS).cumsum()
        for picture, left in zip(pictures[:, worker], walk % (width - wide), strict=True):
            figure = rng.integers(256, size=(channels, tall, wide))
            picture[:, -tall - 2 : -2, left : left + wide] = figure
    return pictures


@cache
def works(name: str, path: str, threads: int, busy: bool) -> dict[str, Callable[[], object]]:
    """Return what is timed, by measure. It runs on earlier commits too."""
    from retrorig.agents.networks import make_network
    from retrorig.agents.policy import QPolicy
    from retrorig.buffers.build import make_buffer
    from retrorig.config.learner import LearnerConfig
    from retrorig.records import Experience, PolicyInput, PolicyState, Step

    (channels, *size), stack, settings = NETWORKS[name]
    if path == "earlier":
        from retrorig.agents.dqn import QLearner

        # The released commit lacks this setting, and never played its averaged weights.
        settings = {key: value for key, value in settings.items() if key != "play_averaged"}
    else:
        from retrorig.agents.dqn.learner import QLearner

        settings = settings | {"fused": path == "fused"}
    config = LearnerConfig(**settings, precision="float32", buffer_size=2 * STEPS * WORKERS)
    device = torch.device(path if path in ("cuda", "mps") else "cpu")
    shapes = {"pixels": (channels * stack, *size)}
    network = make_network(shapes, ACTIONS, config, 0, device, frame_stack=stack)
    labels = {"labels": (LABELS,)} if config.side_loss else {}
    learner = QLearner(network, len(labels) * LABELS * stack)

    rng, workers, no = np.random.default_rng(0), np.arange(WORKERS), np.zeros(WORKERS, bool)
    buffer = make_buffer({"pixels": (channels, *size)} | labels, stack, WORKERS, config, rng)
    for step, pictures in enumerate(frames((channels, *size), busy)):
        obs = {"pixels": pictures} | {one: rng.random((WORKERS, LABELS)) for one in labels}
        actions, rewards = rng.integers(ACTIONS, size=WORKERS), rng.normal(0, 0.1, WORKERS)
        if step:
            played = Step(obs, rewards, no, no, [], [])
            buffer.add(Experience(workers, actions, played, PolicyState()))
        else:
            buffer.begin(workers, obs)
    learner.calibrate(buffer.observations(256))
    batches = cycle([buffer.sample(config.batch_size) for _ in range(8)])
    tensors = getattr(learner, "tensors", lambda batch: batch)
    inputs = PolicyInput(buffer.observations(WORKERS), no, actions, rewards)
    return {
        "update": lambda: learner.update(tensors(next(batches))),
        "with sampling": partial(learner.learn, buffer),
        "acting": partial(QPolicy(network).values, inputs, None),
    }


def serve(options: argparse.Namespace) -> None:
    """Take the turn that each line names, and answer with the milliseconds of one call."""
    stand_in_for_what_is_missing()
    from retrorig.agents.devices import use_threads

    host = (
        "retrorig.config.host" if find_spec("retrorig.config.host") else "retrorig.config.machine"
    )
    import_module(host).keep_freed_memory()  # As training does.
    clock = time.process_time if options.cpu_time else time.perf_counter
    for line in sys.stdin:
        name, path, threads, measure = json.loads(line)
        use_threads(threads)
        work = works(name, path, threads, options.busy)[measure]
        finish = torch.accelerator.synchronize if path in ("cuda", "mps") else lambda: None
        work()
        finish()
        calls, started = 0, clock()
        while calls < 2 or clock() - started < TURN_SECONDS:
            work()
            calls += 1
        finish()
        print(1000 * (clock() - started) / calls, flush=True)


def start(stack: ExitStack, source: Path) -> subprocess.Popen:
    command, pipe = [sys.executable, __file__, *sys.argv[1:], "--serve"], subprocess.PIPE
    env = os.environ | {"PYTHONPATH": f"{source}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"}
    return stack.enter_context(
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env)
    )


def turn(server: subprocess.Popen, *request: object) -> float:
    print(json.dumps(request), file=server.stdin, flush=True)
    return float(server.stdout.readline())


def report(name: str, times: dict) -> None:
    """Print medians. A speed-up is the median of each round's, over the first row."""
    print(f"\n{name:24}" + "".join(f"{measure:>22}" for measure in MEASURES))
    set_ups = list(dict.fromkeys(set_up for set_up, _ in times))
    for set_up in set_ups:
        row = f"  {set_up:22}"
        for measure in MEASURES:
            own = times[set_up, measure]
            gain = statistics.median(np.divide(times[set_ups[0], measure], own))
            row += f"{statistics.median(own):11.2f} ms {gain:6.2f}x"
        print(row)
    one, *more = [set_up for set_up in set_ups if set_up.startswith("fused")] or [None]
    for set_up in more:
        gain = statistics.median(np.divide(times[one, "update"], times[set_up, "update"]))
        print(f"  An update of {set_up} is {gain:.2f} times as fast as that of {one}.")


def main() -> None:
    gpu = torch.accelerator.current_accelerator(check_available=True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", help="such as cf1b169")
    usual = list(NETWORKS)[: None if gpu else -1]
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=usual)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--busy", action="store_true", help="every pixel changes in every frame")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options)
        return
    paths = ["PyTorch"]
    if any(SOURCE.glob("retrorig/agents/fused/native/*.so")):
        paths.append("fused")
    else:
        print("The fused learner is left out, because `make install` has not compiled it.")
    with ExitStack() as stack:
        own, set_ups = start(stack, SOURCE), {}
        if options.against:
            from compare_release import checkouts

            earlier = start(stack, stack.enter_context(checkouts(options.against))["old"])
            set_ups[f"{options.against} on 1"] = (earlier, "earlier", 1)
        set_ups |= {f"{path} on {n}": (own, path, n) for path in paths for n in options.threads}
        set_ups |= {gpu.type: (own, gpu.type, 1)} if gpu else {}
        print(f"PyTorch {torch.__version__}, in float32. A row names a path and its threads.")
        for name in options.networks:
            is_new = "channels" in NETWORKS[name][2]  # The released commit has no such network.
            turns = {
                (set_up, measure): partial(turn, server, name, path, threads, measure)
                for measure in MEASURES
                for set_up, (server, path, threads) in set_ups.items()
                if not (is_new and path == "earlier")
            }
            report(name, take_turns(turns, options.rounds))


if __name__ == "__main__":
    main()
