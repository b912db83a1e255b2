"""The share of an update that prioritized replay takes, with a million entries.

The update is that of Pong's preset for a CPU, on one thread.
"""

import statistics
import time

import numpy as np
import torch

from retrorig import Config
from retrorig.agents.devices import use_threads
from retrorig.agents.dqn.learner import QLearner
from retrorig.agents.networks import make_network
from retrorig.buffers.priorities import Priorities
from retrorig.observations import PIXELS
from retrorig.records import Transitions
from retrorig.training.preset import training_config

ENTRIES, BATCH, WORKERS, SHAPE = 1_000_000, 128, 16, (4, 40, 40)


def main() -> None:
    use_threads(1)
    rng = np.random.default_rng(0)
    config = training_config(Config(game="Pong-Atari2600"), "cpu").learner
    learner = QLearner(make_network({PIXELS: SHAPE}, 3, config, 0, torch.device("cpu")))
    obs, ones = (
        {PIXELS: rng.integers(256, size=(BATCH, *SHAPE), dtype=np.uint8)},
        np.ones(BATCH, "f"),
    )
    batch = Transitions(
        np.zeros(BATCH, int), ones, ones, ones > 0, np.arange(BATCH), ones, obs, obs
    )
    priorities = Priorities(ENTRIES, config, rng)
    for start in range(0, ENTRIES, 10_000):
        priorities.replace(np.zeros(0, int), np.arange(start, start + 10_000))
    times: dict[str, list[float]] = {"update": [], "priorities": []}
    for turn in range(1000):
        slots, errors = turn * WORKERS + np.arange(WORKERS), rng.exponential(size=BATCH)
        started = time.thread_time()
        learner.update(learner.tensors(batch))
        updated = time.thread_time()
        priorities.draw(BATCH)
        priorities.update(priorities.drawn, errors)
        priorities.replace(slots + WORKERS, slots)
        times["update"].append(updated - started)
        times["priorities"].append(time.thread_time() - updated)
    update, spent = (1000 * statistics.median(values) for values in times.values())
    print(f"update {update:.2f} ms, priorities {spent:.3f} ms: {spent / update:.1%}")


if __name__ == "__main__":
    main()
