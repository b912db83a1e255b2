from dataclasses import replace

import numpy as np
import pytest

import retrorig
from retrorig import EnvSpec, WorkerPool
from retrorig.evaluation.episodes import play_episodes
from retrorig.observations import as_parts
from retrorig.records import PolicyOutput, PolicyState
from retrorig.rollout.opponents import DUMMY, Opponent, Opponents
from retrorig.tasks.opening import open_game


class Script:
    """Counts each game's steps in its recurrent state, acts by the count, and keeps what it saw."""

    def __init__(self, stride):
        self.stride, self.inputs_seen, self.actions = stride, [], []

    def act(self, inputs, policy_state):
        before = (
            np.zeros((len(inputs.first), 1), int)
            if policy_state.hidden is None
            else policy_state.hidden
        )
        count = np.where(inputs.first[:, None], 0, before + 1)
        actions = np.where(count[:, 0] < 8, 1, count[:, 0] * self.stride % 25)
        self.inputs_seen.append(inputs)
        self.actions.append(actions.tolist())
        return PolicyOutput(actions, np.zeros(len(actions)), PolicyState(count))


def play(home, away, workers, seeds):
    agent, other = Script(3), Script(7)
    opponent = Opponent("other", other, open_game(away).spec)
    with WorkerPool(home, workers, ["versus"], _opponents=[opponent.spec]) as pool:
        games = play_episodes(
            pool, agent, pool.load_states(["versus"]), seeds, 0, against=[opponent]
        )
    return agent, other, games["versus v other"]


@pytest.mark.parametrize(
    ("side", "home", "away"),
    [
        ("left", {"size": 42}, {"size": 42}),
        ("right", {"size": 42}, {"size": 30, "grey": False, "frame_stack": 2, "zero_sum": True}),
        ("left", {"observation": "features"}, {"observation": "both", "clip_rewards": True}),
    ],
)
def test_an_opponent_perceives_what_it_would_alone_on_its_side(side, home, away):
    spec = EnvSpec(episode="round", max_episode_steps=60)
    agent, other, (result,) = play(spec.replace(side=side, **home), spec.replace(**away), 1, [4])
    assert (result["rival"], result["side"]) == ("other", side)
    assert result["damage_dealt"] and result["damage_taken"]
    other_side = {"left": "right", "right": "left"}[side]
    with retrorig.make_env(spec.replace(side=other_side, **away), "versus") as alone:
        obs, reward, previous = alone.reset(seed=4)[0], 0, 0
        for inputs, (own,), (its,) in zip(
            other.inputs_seen, other.actions, agent.actions, strict=True
        ):
            np.testing.assert_equal(inputs[0].obs, as_parts(obs))
            assert inputs.previous_reward[0] == pytest.approx(reward, abs=1e-6)
            assert inputs.previous_action[0] == previous
            (obs, reward, *_), previous = alone.step((own, its)), own


def test_an_opponent_is_asked_once_for_all_its_games_and_each_keeps_its_own_state():
    spec = EnvSpec(size=42, max_episode_steps=25, side="either")
    _, _, alone = play(spec, spec, 1, range(5))
    _, other, together = play(spec, spec, 3, range(5))
    assert [len(inputs.first) for inputs in other.inputs_seen] == [3] * 25 + [2] * 25
    np.testing.assert_equal(together, alone)
    assert {game["side"] for game in together} == {"left", "right"}


def test_in_a_mirror_match_each_side_is_told_which_it_is_and_a_zero_sum_adds_up():
    spec = EnvSpec(size=42, max_episode_steps=60, zero_sum=True)
    agent, other, _ = play(spec, spec, 1, [0])
    mine, theirs = (script.inputs_seen[0].obs["pixels"][0, -1] for script in (agent, other))
    assert (mine[0, 0], theirs[0, 0]) == (255, 0)
    np.testing.assert_equal(mine[1:], theirs[1:])
    rewards = np.array([[p.previous_reward[0] for p in s.inputs_seen] for s in (agent, other)])
    assert rewards.any()
    np.testing.assert_allclose(rewards.sum(0), 0, atol=1e-6)


def test_the_dummy_keeps_a_random_action_for_long_and_then_takes_another():
    dummy = replace(DUMMY, hold_steps=20)
    with WorkerPool(EnvSpec(), 1, ["versus"]) as pool:
        pool.reset()
        opponents, rngs = Opponents(pool, lambda _: dummy, 0.5), [np.random.default_rng(0)]
        actions = [opponents.act(np.array([0]), np.array([not n]), rngs)[0] for n in range(2000)]
    assert 70 < np.count_nonzero(np.diff(actions)) < 130 and len(set(actions)) > 20
