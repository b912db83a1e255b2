"""Predicting a fight's features from its picture, beside the values."""

import gymnasium
import numpy as np
import pytest
import torch
from plain_learner import plain

import retrorig
from retrorig import EnvSpec, InputError, Step, WorkerPool, make_env
from retrorig.agents.dqn.learner import QLearner
from retrorig.agents.networks import make_network
from retrorig.buffers.build import make_buffer
from retrorig.observations import LABELS, PIXELS
from retrorig.records import Experience, PolicyState

SHAPES = {PIXELS: (1, 20, 20), LABELS: (1,)}


def bars(rng):
    """A bright column in noise, labelled with where it is."""
    pixels, at = rng.integers(100, size=(8, 1, 20, 20), dtype=np.uint8), rng.integers(20, size=8)
    pixels[np.arange(8), ..., at] = 255
    return {PIXELS: pixels, LABELS: at[:, None].astype(np.float32) / 10}


@pytest.mark.parametrize(
    "settings", [{}, {"algo": "drqn", "sequence_steps": 4}, {"backward_update": True}], ids=str
)
def test_the_first_layers_learn_what_the_labels_say_with_no_reward(settings):
    def unexplained(side_loss):
        """The share of the labels' variance that the best line through the hidden layer leaves."""
        rng, never = np.random.default_rng(0), np.zeros(8, bool)
        config = plain(**small | settings, side_loss=side_loss)
        network = make_network(SHAPES, 2, config, 0, torch.device("cpu"))
        learner, buffer = QLearner(network, side_loss), make_buffer(SHAPES, 1, 8, config, rng)
        buffer.begin(range(8), bars(rng))
        for time in range(1, 50):
            final = [{name: part[0] for name, part in bars(rng).items()}] * 8
            step = Step(bars(rng), np.zeros(8), never | (time % 16 == 0), never, final, [])
            buffer.add(Experience(np.arange(8), never * 0, step, PolicyState()))
        for _ in range(120):
            learner.learn(buffer)
        fresh = buffer.observations(300)
        hidden = network.learned._embed({PIXELS: torch.from_numpy(fresh[PIXELS])}).detach().numpy()
        inputs, labels = np.column_stack([hidden, np.ones(300)]), fresh[LABELS]
        return (inputs @ np.linalg.lstsq(inputs, labels)[0] - labels).var() / labels.var()

    small = {"network": "axes", "hidden_units": 16, "batch_size": 16, "buffer_size": 800}
    small |= {"learning_rate": 3e-3, "precision": "float32", "layer_norm": True}
    assert unexplained(1) < unexplained(0) / 2


def test_the_labels_are_the_features_of_the_same_frame_and_no_wrapper_meets_them():
    def halved(env):
        space = env.observation_space
        return gymnasium.wrappers.TransformObservation(env, lambda picture: picture // 2, space)

    spec, seen = EnvSpec(frame_stack=2), []
    for own, labels in (({"wrappers": [halved]}, True), ({"observation": "both"}, False)):
        with WorkerPool(spec.replace(**own), 1, ["right"], _labels=labels) as pool:
            pool.reset()
            seen.append([pool.step([action % 9]).obs for action in range(20)][-1])
    np.testing.assert_equal(seen[0][LABELS], seen[1]["features"])
    np.testing.assert_equal(seen[0][PIXELS][..., 1:, :], seen[1][PIXELS][..., 1:, :] // 2)


def test_such_an_agent_plays_from_pictures_alone():
    brief = {"workers": 1, "steps": 40, "learning_starts": 10, "buffer_size": 400, "out": "r"}
    league = {"self_play": True, "snapshot_every_steps": 20}
    run = retrorig.train(side_loss=1, network="styles:torso", **brief, **league).path
    policy = retrorig.load_policy(run, trust_code=True)
    with make_env(policy.spec) as env:
        picture = env.reset(seed=0)[0]
        assert picture.dtype == np.uint8
        assert policy.act(picture) in env.action_space


def test_a_game_with_no_features_refuses():
    with pytest.raises(InputError, match="no fighter's profile, so leave out: side_loss"):
        retrorig.train(game="Airstriker-Genesis", side_loss=0.3, steps=1)
