from pathlib import Path

import numpy as np
import pytest
import torch
from support import rows
from torch import nn

import retrorig
from retrorig import Config, InputError
from retrorig.store.checkpoint import load_checkpoint

TINY = {"hidden_units": 16, "batch_size": 4, "learning_starts": 40, "buffer_size": 400}
TINY |= {"workers": 1, "record_best": False, "train_freq": 10, "size": 40}
ALL_OWN = {"network": "styles:torso", "reward": "styles:damage"}
ALL_OWN |= {"wrappers": ["styles:Hesitates", "styles:ButtonCombos", "styles:FloatPixels"]}


def weights(run):
    return load_checkpoint(Path(run, "checkpoints/latest.safetensors"))["learner"]["network"]


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "ensemble", "heads": 2},
        {"algo": "drqn", "lstm_units": 8, "sequence_steps": 6, "self_play": True},
    ],
    ids=lambda settings: settings["algo"],
)
def test_a_run_of_the_users_own_code_resumes_exactly_and_plays(settings, cli):
    league = {"snapshot_every_steps": 50, "states": "versus"} if "self_play" in settings else {}
    config = Config(**TINY, **ALL_OWN, **settings, **league)
    retrorig.train(config, steps=160, out="whole")
    retrorig.train(config, steps=110, out="parts")
    before = weights("parts")
    assert "styles:torso" in cli("resume", "parts", "--steps", 160, status=2)
    cli("resume", "parts", "--steps", 160, "--trust-code")
    torch.testing.assert_close(weights("parts"), weights("whole"), rtol=0, atol=0)
    assert rows("parts/episodes.jsonl") == rows("whole/episodes.jsonl")
    assert {row["steps"] for row in rows("whole/episodes.jsonl")} == {17}
    own = [name for name in before if name.endswith("module.0.weight") and "prior" not in name]
    assert own
    assert not any(torch.equal(before[name], weights("parts")[name]) for name in own)

    with pytest.raises(InputError, match="trust"):
        retrorig.load_policy("whole")
    policy = retrorig.load_policy("whole", trust_code=True)
    with retrorig.make_env(policy.spec) as env:
        assert policy.act(env.reset()[0]) in range(3)
    if settings.get("self_play"):
        duel = retrorig.evaluate("whole", against="parts", episodes=1, trust_code=True)
        assert duel["states"]["versus v parts"]["mean_steps"] == 17


def test_a_torso_may_be_written_for_sb3_and_take_a_dict():
    from stable_baselines3.common.torch_layers import CombinedExtractor

    run = retrorig.train(TINY, network=CombinedExtractor, observation="both", steps=50)
    assert any("extractors.pixels.cnn" in name for name in weights(run.path))


def test_a_torso_without_a_name_is_given_again():
    def local(shape):
        return nn.Linear(*shape, 5)

    run = retrorig.train(TINY, game="CartPole-v1", network=local, steps=50).path
    with pytest.raises(InputError, match="network="):
        retrorig.resume(run, steps=60, trust_code=True)
    assert retrorig.resume(run, steps=60, network=local).steps == 60
    assert np.isfinite(retrorig.evaluate(run, network=local, episodes=1)["mean_return"])


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        ("styles:unflattened", r"into \(3, 4, .*shape \(3, features\)"),
        (lambda shape: nn.Linear(7, 7), "fails on a batch of shape"),
        (lambda: nn.Flatten(), "called with the observation's shape alone"),
        (lambda shape: None, "Give a torch.nn.Module"),
    ],
)
def test_a_torso_that_does_not_fit_is_refused_at_the_start(network, cause):
    with pytest.raises(InputError, match=cause):
        retrorig.train(TINY, network=network, workers=1, out="r")
    assert not Path("r").exists()
