"""Groups of workers in flight, and workers that sit turns out."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from support import rows

import retrorig
from retrorig import Config, EnvSpec, WorkerPool
from retrorig.agents.exploration import EpsilonGreedy
from retrorig.records import Experience, PolicyState, Step
from retrorig.rollout.cluster.messages import pack, unpack
from retrorig.rollout.runner import Runner
from retrorig.store.checkpoint import load_checkpoint

SMALL = {"hidden_units": 16, "batch_size": 4, "learning_starts": 40, "record_best": False}
SMALL |= {"buffer_size": 400, "epsilon_decay_steps": 100, "workers": 3, "groups": 2}


def played(steps, groups, between=lambda pool, turn: None, **settings):
    """Returns who took each turn, and each worker's first steps."""
    turns, seen = [], [[] for _ in range(4)]
    with WorkerPool(EnvSpec(size=16, **settings), 4, ["level8"], _infos=False) as pool:
        runner = Runner(pool, np.random.default_rng(0), groups=groups)
        policy = EpsilonGreedy(None, 1, pool.action_map.count)
        while min(map(len, seen)) < steps:
            runner.send(policy)
            between(pool, len(turns))
            experience = runner.receive()
            turns.append(experience.workers.tolist())
            step = experience.step
            for at, worker in enumerate(experience.workers):
                seen[worker].append((step.obs[at].tobytes(), step.reward[at], step.info[at]))
    return turns, [own[:steps] for own in seen]


def test_a_worker_sits_out_a_scene_and_plays_what_it_would_in_lockstep():
    turns, seen = played(200, 2, frame_skip=6)
    assert seen == played(200, 1, frame_skip=6)[1]
    assert turns[:3] == [[0, 1], [2, 3], [0, 1]]
    assert not any(info for own in seen for *_, info in own)  # So it was no episode's end.
    assert sum(len(turn) == 1 for turn in turns) > 10


def test_turns_depend_on_neither_speed_nor_being_looked_at():
    def look(pool, turn):
        assert len(pool.screens(range(4))) == 4

    settings = {"max_episode_steps": 7, "noop_max_frames": 60}
    turns, seen = played(20, 2, **settings)
    assert (turns, seen) == played(20, 2, look, fast_frames=False, **settings)
    assert any(len(turn) == 1 for turn in turns)


def test_a_state_that_is_set_in_mid_step_waits_for_its_end():
    def change(pool, turn):
        if turn == 2:  # Worker 0's second step is under way, and ends its episode.
            pool.set_state(0, "level2", now=True)
            assert pool.upcoming[0].name == "level2"

    infos = [info for *_, info in played(5, 2, change, max_episode_steps=2)[1][0] if info]
    assert [(info["state"], info["result"]["ending"]) for info in infos] == [
        ("level8", "step_limit"),
        ("level8", "cut"),
        ("level2", "step_limit"),
    ]


@pytest.mark.filterwarnings("ignore:Worker 3")
def test_a_worker_that_is_killed_in_flight_is_replaced_at_its_turn():
    def kill(pool, turn):
        if turn == 2:
            os.kill(pool.pids[3], signal.SIGKILL)
            assert 3 not in pool.screens(range(4))

    seen = played(6, 2, kill)[1]
    assert [sum("incident" in info for *_, info in own) for own in seen] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "drqn", "sequence_steps": 5, "train_freq": 8, "states": "level?"},
        {"self_play": True, "snapshot_every_steps": 60, "states": ["versus", "level2"]},
        {"game": "CartPole-v1", "parameter_noise": True},
    ],
    ids=["drqn", "self-play", "noise"],
)
def test_a_run_in_groups_stops_at_round_numbers_and_resumes_exactly(settings):
    config = Config(**SMALL | {"max_episode_steps": 13, "log_every_steps": 30} | settings)
    retrorig.train(config.replace(steps=240, out="whole"))
    retrorig.train(config.replace(steps=117, out="parts"))
    saved = [load_checkpoint(Path("parts/checkpoints/latest.safetensors"))]
    for steps in (129, 162, 240):
        assert retrorig.resume("parts", steps=steps).steps == steps
        saved.append(load_checkpoint(Path("parts/checkpoints/latest.safetensors")))
    whole = load_checkpoint(Path("whole/checkpoints/latest.safetensors"))
    torch.testing.assert_close(saved[-1]["policy"], whole["policy"], rtol=0, atol=0)
    assert rows("parts/episodes.jsonl") == rows("whole/episodes.jsonl")
    assert [row["step"] for row in rows("whole/metrics.jsonl")] == list(range(30, 241, 30))
    assert all(worker["under_way"] for tree in saved for worker in tree["pool"]["workers"])
    if "game" not in settings:
        assert any(tree["collector"]["unread"] for tree in saved)


def test_steps_of_changing_workers_travel_whole():
    rng = np.random.default_rng(0)
    sent = []
    for workers in ([4, 5], [6], [5], [4, 5]):
        obs = {"pixels": rng.integers(256, size=(len(workers), 1, 3, 3), dtype=np.uint8)}
        step = Step(obs, *np.zeros((3, len(workers))), [], [])
        sent.append(Experience(np.array(workers), np.array(workers), step, PolicyState()))
    np.testing.assert_equal(
        [one.step.obs for one in unpack(pack(sent))], [one.step.obs for one in sent]
    )
