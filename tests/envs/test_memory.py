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
from support import Counter, CountsGames, PaysItsSteps, normalized_counter, rows

import retrorig
from retrorig import EnvSpec, WorkerPool
from retrorig.envs.memory import WrapperMemory, knowledge_in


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


def test_generators_and_paths_stay_behind():
    old, new = Keeper(), Keeper()
    memory = WrapperMemory([old])
    old.best, old.file, old.noise = Best(1.0, ()), "/home/me/a.state", b"\xff" * 3
    old.draw()
    WrapperMemory([new]).restore(knowledge_in(memory.save()))
    assert (new.best, new.noise, hasattr(new, "file")) == (old.best, old.noise, False)
    assert new.draw() != old.draw()


def test_evaluations_exports_and_fine_tuning_start_from_what_training_gathered(cli):
    tiny = {"workers": 1, "hidden_units": 8, "buffer_size": 99, "eval_episodes": 1}
    code = {"factory": Counter, "wrappers": [PaysItsSteps]}
    retrorig.train(steps=30, eval_every_steps=15, out="run", **tiny, **code)
    during = [row["mean_trained_return"] for row in rows("run/evaluations.jsonl")]
    assert during == [16 + 17 + 18, 31 + 32 + 33]
    cli("export", "run", "--out", "agent.safetensors", "--checkpoint", "latest", "--trust-code")
    for agent in ("run", "agent.safetensors"):
        found = retrorig.evaluate(agent, episodes=1, trust_code=True, **code)
        assert found["mean_trained_return"] == 31 + 32 + 33
    with retrorig.make_env(retrorig.load_policy("run", trust_code=True).spec) as env:
        env.reset()
        assert env.step(0)[1] == 31
    retrorig.train(init_from="run", steps=3, out="tuned", **tiny, **code)
    assert rows("tuned/episodes.jsonl")[0]["trained_return"] == 31 + 32 + 33


def test_a_factorys_running_mean_is_there_in_evaluation():
    tiny = {"workers": 1, "hidden_units": 8, "buffer_size": 99}
    retrorig.train(factory=normalized_counter, steps=70, out="run", **tiny)
    with retrorig.make_env(retrorig.load_policy("run", trust_code=True).spec) as env:
        # Frames run from 0 to 7, so the first is this many deviations below their mean.
        assert env.reset()[0][0] == pytest.approx(-3.5 / np.std(range(8)), abs=0.1)


def test_an_opponents_wrappers_start_from_its_own_training():
    tiny = {"workers": 1, "hidden_units": 8, "buffer_size": 99, "max_episode_steps": 3}
    retrorig.train(wrappers=[PaysItsSteps], observation="features", steps=9, out="run", **tiny)
    agent = retrorig.load_policy("run", trust_code=True).agent
    opponent = agent.as_opponent("run")
    with WorkerPool(EnvSpec(), 1, ["versus"], _opponents=[opponent.spec]) as pool:
        pool.reset()
        pool.step([0])
        assert pool.opponent_frame(0, opponent.spec)["reward"].tolist() == [10]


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
