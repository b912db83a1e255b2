"""Stable-Baselines3's models play with what they were trained with, from memory or from a file."""

import json
import zipfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import stable_retro
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.atari_wrappers import WarpFrame
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack
from support import DOJO

import retrorig
from retrorig import EnvSpec, InputError
from retrorig.envs.build import build
from retrorig.rollout.episodes import play_episodes
from retrorig.store.run import Run
from retrorig.ui.jobs import Compare
from retrorig.ui.player import Player, open_opponent

BRIEF = {"episodes": 1, "workers": 1, "max_episode_steps": 3}
SMALL = {"policy_kwargs": {"features_extractor_kwargs": {"features_dim": 8}}}
pytestmark = pytest.mark.filterwarnings("ignore:An episode on state")


@pytest.fixture
def seen(monkeypatch):
    """The observations that any model is given."""
    found, predict = [], BasePolicy.predict

    def noting(policy, obs, *rest, **options):
        found.append(obs[0])
        return predict(policy, obs, *rest, **options)

    monkeypatch.setattr(BasePolicy, "predict", noting)
    return found


def stock_model(game, state, **options):
    """Return a model of stock stable-retro's, and the first stack that it had there."""
    stable_retro.data.add_custom_integration(str(DOJO.parent))
    options |= {"inttype": stable_retro.data.Integrations.ALL, "render_mode": None}
    envs = DummyVecEnv([lambda: WarpFrame(stable_retro.make(game, state, **options), 40, 40)])
    model = A2C("CnnPolicy", VecFrameStack(envs, 4), **SMALL)
    first = model.env.reset()[0]
    envs.close()
    stable_retro.data.Integrations.clear_custom_paths()
    return model, first


@pytest.mark.parametrize(
    ("mode", "players"), [("DISCRETE", 1), ("MULTI_DISCRETE", 1), ("FILTERED", 2)]
)
def test_evaluate_picks_a_stock_models_actions_and_stack(mode, players, seen):
    game, actions = "Airstriker-Genesis-v0", stable_retro.Actions[mode]
    model, first = stock_model(game, "Level1", use_restricted_actions=actions, players=players)
    spec = EnvSpec(game=game, raw=True, wrappers=[lambda env: WarpFrame(env, 40, 40)])
    assert retrorig.evaluate(model, spec, **BRIEF)["mean_steps"] == 3
    assert first[-1].any() and not first[:-1].any()
    np.testing.assert_array_equal(seen[0], first)


def test_a_model_of_our_pool_keeps_its_settings_in_its_file_and_no_path(seen, integration, cli):
    with retrorig.WorkerPool(EnvSpec(game=integration, size=40, frame_stack=2), 1) as pool:
        DQN("CnnPolicy", retrorig.as_sb3(pool), buffer_size=9, **SMALL).save("mine")
    assert b"my games" not in zipfile.ZipFile("mine.zip").read("data")
    retrorig.evaluate("mine.zip", game=integration, trust_code=True, **BRIEF)
    retrorig.evaluate(DQN.load("mine"), pool.spec.replace(), **BRIEF)
    for first in (seen[0], seen[3]):
        assert first.shape == (2, 40, 40) and first[0].any()


def test_a_models_file_is_an_opponent_once_it_is_trusted(seen, cli):
    stock_model("Dojo-Genesis", "level1")[0].save("theirs")
    short = ["--max-episode-steps", 3, "--workers", 1]
    for command in (["eval", "random", "--against"], ["league"], ["train", "--against"]):
        assert "add --trust-code" in cli(*command, "theirs.zip", *short[2:], status=2)
    found = retrorig.evaluate("random", against="theirs.zip", trust_code=True, **BRIEF)
    assert list(found["states"]) == ["versus v theirs"]
    assert seen[0].shape == (4, 40, 40) and seen[0].any((1, 2)).tolist() == [0, 0, 0, 1]

    tiny = {"workers": 1, "hidden_units": 8, "buffer_size": 99, "max_episode_steps": 3}
    retrorig.train(against="theirs.zip", trust_code=True, steps=4, out="run", **tiny)
    Path("theirs.zip").unlink()
    seen.clear()
    with pytest.warns(UserWarning, match="add --trust-code"):  # As on a stranger's run.
        Compare(Run.open("run"), trust_code=False)(Mock())
    retrorig.resume("run", steps=8, trust_code=True)
    assert len(seen) == 4
    rules = ["--levels", "--episodes", 2, "--snapshots", 0, "--trust-code", "--json"]
    standings = json.loads(cli("league", "run", *short, *rules))
    assert "theirs" in json.dumps(standings) and len(seen) > 4


def test_a_person_can_fight_a_models_file(seen):
    stock_model("Dojo-Genesis", "level1")[0].save("theirs")
    agent = open_opponent("theirs.zip", "latest", {}, True, None, "full")
    with build(agent.game.build_spec, agent.states[0]) as env:
        steps = play_episodes(env, Player(agent, env).act, agent.states)
        assert [next(steps).action for _ in range(3)][-1] in env.action_space
    assert [int(obs.any((1, 2)).sum()) for obs in seen] == [1, 2]


def test_a_damaged_models_file_is_refused():
    with zipfile.ZipFile("bad.zip", "w") as archive:
        archive.writestr("data", "{}")
        archive.writestr("policy.pth", "none")
    with pytest.raises(InputError, match=r"bad\.zip cannot be loaded"):
        retrorig.evaluate("bad.zip", trust_code=True)
