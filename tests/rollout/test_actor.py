"""What needs no cluster: an actor's rollouts, the game's bundle, and the sharing of CPUs."""

from contextlib import closing
from importlib.metadata import version

import numpy as np
import pytest
import ray
import torch
from support import DOJO, Counter, CountsGames

from retrorig import Config, InputError, WorkerError
from retrorig.agents.dqn.explorer import QExplorer
from retrorig.agents.networks import make_network
from retrorig.buffers.archive import Archive
from retrorig.buffers.build import make_buffer
from retrorig.games.bundle import Bundle
from retrorig.games.catalog import find_game
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.records import Progress
from retrorig.rollout.cluster.actor import Actor
from retrorig.rollout.cluster.connect import share_out
from retrorig.rollout.cluster.handle import ActorHandle, ActorLostError
from retrorig.rollout.cluster.messages import Job, Request, Weights, unpack
from retrorig.rollout.runner import Runner, open_pool
from retrorig.tasks.opening import open_game

SMALL = {"size": 40, "network": "axes", "hidden_units": 16, "buffer_size": 1000}
DRQN = {"algo": "drqn", "lstm_units": 4, "sequence_steps": 5, "burn_in_steps": 2}


@pytest.mark.parametrize("settings", [{"frame_stack": 3}, DRQN | {"observation": "both"}])
def test_rollouts_fill_the_buffer_as_a_local_pool_does(settings, tmp_path):
    half = {"epsilon_start": 0.5, "epsilon_end": 0.5}
    config = Config(workers=4, seed=5, max_episode_steps=25, **SMALL | half | settings)
    game = open_game(config.env)
    states = game.states.get_all(["level1", "level8"])
    with open_pool(config, game, states, tmp_path) as pool:
        network = make_network(pool.shapes, 25, config.learner, 1, torch.device("cpu"))
        shape = (pool.frame_shapes, pool.spec.frame_stack)
        local, sent, loaded = (
            make_buffer(*shape, workers, config.learner, np.random.default_rng(0))
            for workers in (2, 4, 4)
        )
        rng = np.random.default_rng([5, 1])
        policy, runner = QExplorer(network, config, range(2), rng), Runner(pool, rng)
        local.begin([0, 1], runner.inputs(pool.everyone).obs)
        for _ in range(64):
            runner.send(policy)
            local.add(runner.receive())

    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    with closing(Actor()) as actor:
        actor.open(
            Job(
                version("retrorig"),
                config,
                Bundle.of(game.build_spec.game, game.build_spec.integration),
            ),
            range(2, 4),
            states,
            5,
            [b""] * 2,
        )
        rollouts = [
            actor.collect(Request(Progress(), []), r) for r in (Weights(7, weights, {}), None)
        ]
    sent.begin([2, 3], rollouts[0].opening)
    for step in (step for rollout in rollouts for step in unpack(rollout.packed)):
        sent.add(step)
    saved = Archive(sent).save(tmp_path / "two idle workers.zip")
    Archive(loaded).load(tmp_path, saved, sent.store.length * sent.store.workers)

    assert loaded.store.newest.tolist() == [-1, -1, 66, 66]
    for worker in (0, 1):
        got = loaded.slots(np.arange(67), worker + 2)
        np.testing.assert_equal(got, local.slots(np.arange(67), worker))
        assert "algo" not in settings or got["states"].any()
    assert loaded.observations(20)["pixels"].any(axis=(1, 2, 3)).all()
    assert [rollout.updates for rollout in rollouts] == [7, 7]
    assert len(rollouts[1].packed) < 64 * 40 * 40 / 2


def test_a_node_with_another_release_is_refused():
    with closing(Actor()) as actor, pytest.raises(InputError, match=r"Install 0\.0 on every node"):
        actor.open(Job("0.0", Config(), None), range(1), [], 0, [])


@pytest.mark.parametrize(
    ("cause", "playing", "raised"),
    [
        (WorkerError, False, ActorLostError),
        (WorkerError, True, WorkerError),
        (InputError, False, InputError),
    ],
)
def test_only_workers_that_cannot_start_cost_the_actor_and_not_the_run(
    cause, playing, raised, monkeypatch
):
    def get(call, timeout):
        raise ray.exceptions.RayTaskError("open", "", cause("planted"), "actor", 1, "node")

    monkeypatch.setattr(ray, "get", get)
    handle = ActorHandle(range(2), 1, 10)
    handle.playing = playing
    handle._calls.append("a call")
    with pytest.raises(raised, match="planted"):
        handle.take()


def test_a_bundle_carries_a_profile_that_extends_a_file_beside_it(tmp_path):
    folder = tmp_path / "Dojo-Genesis"
    folder.mkdir()
    (folder / "base.toml").write_text('extends = "Dojo-Genesis/profile.toml"\nenv.frame_skip = 9')
    (folder / "profile.toml").write_text('extends = "base.toml"')
    game = find_game(str(folder))
    there = Bundle.of(game, read_integration(game)).unpack(tmp_path / "node")[0]
    assert read_profile(there) == read_profile(game)
    assert read_profile(there).env["frame_skip"] == 9
    assert there.rom.read_bytes() == (DOJO / "rom.md").read_bytes()


@pytest.mark.parametrize(
    ("workers", "actors", "cpus", "sizes", "reserved"),
    [
        (16, 0, [1, 1], [8, 8], 1),
        (5, 0, [64, 64], [2, 3], 3),
        (64, 0, [32, 8], [16] * 4, 8),
        (1, 0, [4, 4], [1], 1),
        (6, 3, [1], [2] * 3, 0.33),
    ],
)
def test_every_actor_fits_on_the_cluster(workers, actors, cpus, sizes, reserved):
    spans, each = share_out(workers, actors, cpus)
    assert ([len(span) for span in spans], each) == (sizes, reserved)
    assert [worker for span in spans for worker in span] == list(range(workers))


def test_an_actor_hands_on_what_its_wrappers_carry():
    config = Config(factory=Counter, wrappers=[CountsGames], workers=1, network="mlp")
    job, memories, rewards = Job(version("retrorig"), config, None), [b""], []
    for _ in range(2):
        with closing(Actor()) as actor:
            actor.open(job, range(1), open_game(config.env).states.get_all(None), 0, memories)
            weights = {n: t.numpy() for n, t in actor._policy.network.state_dict().items()}
            rollout = actor.collect(Request(Progress(), []), Weights(0, weights, {}))
        memories = [rollout.memories[0]]
        rewards.append([step.step.reward[0] for step in unpack(rollout.packed)])
    assert rewards[1][0] == rewards[0][-1] > 1


def test_an_actor_in_groups_sends_what_it_would_in_lockstep():
    def stored(groups):
        config = Config(workers=2, groups=groups, max_episode_steps=9, epsilon_end=1, **SMALL)
        game = open_game(config.env)
        job = Job(
            version("retrorig"),
            config,
            Bundle.of(game.build_spec.game, game.build_spec.integration),
        )
        with closing(Actor()) as actor:
            actor.open(job, range(2), game.states.get_all(["level1", "level8"]), 0, [b""] * 2)
            weights = {n: t.numpy() for n, t in actor._policy.network.state_dict().items()}
            rollout = actor.collect(Request(Progress(), []), Weights(0, weights, {}))
            shape = (actor._pool.frame_shapes, actor._pool.spec.frame_stack)
        buffer = make_buffer(*shape, 2, config.learner, np.random.default_rng(0))
        buffer.begin([0, 1], rollout.opening)
        for step in (steps := unpack(rollout.packed)):
            buffer.add(step)
        assert {len(step.workers) for step in steps} == {2 // groups}
        return [buffer.slots(np.arange(20), worker) for worker in (0, 1)]

    np.testing.assert_equal(stored(2), stored(1))
