"""What wrappers carry from one episode to the next outlives the process that they are in."""

import os
import random
import signal
import threading
from collections import Counter as Tally
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from gymnasium.wrappers import NormalizeReward
from support import Counter, CountsGames, normalized_counter, rows

import retrorig
from retrorig import EnvSpec, WorkerPool
from retrorig.envs.memory import WrapperMemory


@dataclass
class Best:
    score: float
    path: tuple


class Keeper:
    def __init__(self, scale=1):
        self.scale = scale
        self.lock = threading.Lock()
        self.visits = defaultdict(lambda: defaultdict(int))
        self.recent = deque(maxlen=2)
        self.generators = np.random.default_rng(), random.Random(), np.random.RandomState()
        self.best = None

    def draw(self):
        return [generator.random() for generator in self.generators]


def test_data_comes_back_as_it_was_and_settings_and_resources_stay_as_they_are():
    old, new = Keeper(), Keeper(scale=2)
    memory, lock = WrapperMemory([old]), new.lock
    old.visits[1, b"a"]["left"] += 1
    old.recent.extend([np.float32(0.1), np.arange(6, dtype=np.uint16).reshape(2, 3)])
    old.best = Best(float("inf"), (1, None))
    old.seen = {frozenset({2**70})}, Tally("aab")
    old.itself = old
    old.draw()
    WrapperMemory([object(), new]).restore(memory.save())
    assert (new.scale, new.lock) == (2, lock)
    assert (new.visits, new.best, new.seen) == (old.visits, old.best, old.seen)
    assert repr(new.recent) == repr(old.recent)
    assert new.visits[1, b"a"]["right"] == new.visits[2]["left"] == 0
    assert new.draw() == old.draw()


@pytest.mark.parametrize(
    "code", [{"factory": Counter, "wrappers": [NormalizeReward]}, {"factory": normalized_counter}]
)
def test_a_running_mean_survives_a_resume(code):
    settings = {"workers": 1, "hidden_units": 8, "learning_starts": 8, "buffer_size": 99} | code
    retrorig.train(steps=64, out="whole", **settings)
    retrorig.train(steps=32, out="halved", **settings)
    retrorig.resume("halved", steps=64, **code)
    whole, halved = (
        (
            [row.get("trained_return") for row in rows(f"{run}/episodes.jsonl")],
            rows(f"{run}/metrics.jsonl")[-1]["updates"],
            retrorig.load_policy(run, "latest", trust_code=True),
        )
        for run in ("whole", "halved")
    )
    assert whole[:2] == halved[:2]
    for policy in (whole[2], halved[2]):
        policy.act(np.ones(2, np.float32))
    assert whole[2].last_value == halved[2].last_value


def test_a_count_and_a_loaded_state_survive_ataris_renewal_and_a_crash():
    brief = partial(EnvSpec, as_fight=False, noop_max_frames=0, max_episode_steps=1, frame_skip=1)
    with WorkerPool(brief(game="Pong-Atari2600", wrappers=[CountsGames]), 1) as pool:
        pool.reset()
        steps = [pool.step([0]) for _ in range(53)]
        assert [step.reward[0] for step in steps] == list(range(1, 54))
        assert [step.info[0]["state"] for step in steps] == ["Start"] * 3 + ["Start.2P"] * 50
        os.kill(pool.pids[0], signal.SIGKILL)
        with pytest.warns(UserWarning, match="A new worker"):
            pool.step([0])
        assert pool.step([0]).reward[0] == 54
