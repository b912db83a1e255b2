import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from support import SeedLong, rows

import retrorig
from retrorig import Config, EnvSpec, InputError, WorkerPool
from retrorig.cli.main import main
from retrorig.evaluation.episodes import episode_seeds, play_episodes
from retrorig.evaluation.summary import action_variety, summarise, wilson_interval
from retrorig.records import PolicyOutput
from retrorig.store.checkpoint import load_checkpoint

CART = partial(Config, game="CartPole-v1", workers=1, learning_starts=100)


def test_intervals_and_variety_match_numbers_worked_by_hand():
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert action_variety(np.array([5, 0, 5, 5])) == pytest.approx(3)
    assert action_variety(np.array([0, 9])) == 1


def test_a_long_game_counts_as_much_as_short_ones():
    with WorkerPool(EnvSpec(factory=SeedLong), 2) as pool:
        games = play_episodes(pool, None, pool.load_states(None), [50, 1, 2, 3], 0)
    assert [game["steps"] for game in games["default"]] == [50, 1, 2, 3]


class Idle:
    def act(self, inputs, policy_state):
        return PolicyOutput(*np.zeros((2, len(inputs.first)), int), policy_state)


def test_games_differ_by_seed_and_identical_ones_are_counted():
    spec = EnvSpec(max_episode_steps=40, noop_max_frames=0)
    with WorkerPool(spec, 2) as pool:
        states = pool.load_states(["level8", "versus"])
        summary = summarise(play_episodes(pool, Idle(), states, [1, 2, 3], 0))
    # Only a CPU uses the generator, so two idle players play the same game every time.
    assert [figures["identical"] for figures in summary["states"].values()] == [0, 2]
    assert summary["states"]["level8"]["damage_taken"] > 0


def test_eval_warns_of_identical_games(cli, capsys):
    retrorig.train(Config(factory="support:Counter", workers=1, steps=5, out="r"))
    assert main(["eval", "r", "--trust-code", "--epsilon", "0"]) == 0
    assert "9 of 10 episodes are identical" in capsys.readouterr().err


def test_best_is_chosen_by_periodic_evaluation_which_leaves_training_as_it_was():
    retrorig.train(CART(steps=750, eval_every_steps=200, eval_episodes=3, out="r"))
    retrorig.train(CART(steps=750, eval_every_steps=0, out="plain"))
    evaluations = rows("r/evaluations.jsonl")
    assert [row["step"] for row in evaluations] == [200, 400, 600, 750]
    best = max(evaluations, key=lambda row: (row["mean_return"], row["step"]))
    assert load_checkpoint("r/checkpoints/best.safetensors")["steps"] == best["step"]
    assert rows("r/episodes.jsonl") == rows("plain/episodes.jsonl")


def test_held_out_states_are_evaluated_and_never_trained_on():
    settings = {"eval_states": ["right", "level1@5"], "eval_every_steps": 20, "eval_episodes": 4}
    retrorig.train(Config(workers=2, steps=20, max_episode_steps=5, out="r", **settings))
    (evaluation,) = rows("r/evaluations.jsonl")
    assert {n: s["episodes"] for n, s in evaluation["states"].items()} == {
        "right": 2,
        "level1@5": 2,
    }
    assert {game["state"] for game in rows("r/episodes.jsonl")} == {"level1"}


def test_a_curriculum_is_evaluated_on_every_state_that_was_named():
    named = {"eval_states": ["right", "as-bruno", "as-volta"], "eval_episodes": 2}
    brief = {"workers": 2, "steps": 20, "eval_every_steps": 20, "max_episode_steps": 5}
    retrorig.train(brief, states=["level1@1..2", "vs-kaze@1..2"], out="r", **named)
    (evaluation,) = rows("r/evaluations.jsonl")
    assert list(evaluation["states"]) == named["eval_states"]


def test_a_loaded_policy_plays_as_eval_does(cli):
    retrorig.train(CART(steps=600, out="r"))
    policy = retrorig.load_policy("r")
    env, total, done = retrorig.make_env(policy.spec), 0, False
    obs, _ = env.reset(seed=episode_seeds(0, 1)[0])
    assert policy.act(np.stack([obs] * 3)).tolist() == [policy(obs)] * 3
    while not done:
        obs, reward, terminated, truncated, _ = env.step(policy(obs))
        total, done = total + reward, terminated or truncated
    summary = json.loads(cli("eval", "r", "--episodes", 1, "--epsilon", 0, "--json"))
    assert total == summary["mean_return"]
    with pytest.raises(InputError, match="takes observations of"):
        policy(np.zeros(5))


def test_fine_tuning_starts_from_the_runs_weights_and_settings(cli):
    retrorig.train(Config(workers=1, steps=30, learning_starts=0, size=50, dueling=False, out="a"))
    cli(
        "train", "--init-from", "a", "--states", "right", "--steps", 2, "--workers", 1, "--out", "b"
    )
    old, new = (load_checkpoint(f"{run}/checkpoints/latest.safetensors") for run in "ab")
    torch.testing.assert_close(new["learner"]["network"], old["learner"]["network"])
    target = {f"learned.{name}": tensor for name, tensor in new["learner"]["target"].items()}
    torch.testing.assert_close(target, old["learner"]["network"])
    assert rows("b/metrics.jsonl")[-1]["epsilon"] == pytest.approx(0.1, abs=1e-3)
    other = ("train", "--init-from", "a/checkpoints/best.safetensors", "--workers", 1)
    assert "trained on" in cli(*other, "--game", "Airstriker-Genesis", status=2)
    assert "does not fit" in cli(*other, "--hidden-units", 8, status=2)


def test_the_constant_player_is_the_best_single_action(cli):
    flags = (
        "--states level1 --episode round --episodes 2 --workers 2 --actions B special1 D --record"
    )
    best = json.loads(cli("eval", "constant", *flags.split(), "--json"))
    assert (best["action"], best["win_rate"], best["action_variety"]) == ("special1", 1, 1)
    assert len(best["replays"]) == len(list(Path("replays").iterdir())) == 2
    said = cli("replay", "info", best["replays"][0])
    assert "won True" in said
    assert "{" not in said
