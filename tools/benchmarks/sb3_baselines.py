"""Stable-Baselines3's DQN and PPO, set up for a run of some minutes.

They start from RL Baselines3 Zoo's Atari settings, whose warm-up and schedules are for 10 million
steps. DQN's are shortened, and it gets 3-step returns; PPO gets shorter rollouts and no decay.
They get stacks of 84x84 frames, and as in the Zoo, a lost life ends an episode of training.
"""

import time
from functools import partial
from typing import Any

import numpy as np

import retrorig
from retrorig.evaluation.episodes import episode_seeds, play_episodes
from retrorig.evaluation.summary import summarise
from retrorig.records import PolicyInput, PolicyOutput, PolicyState

_STEPS = 10_000_000  # More than the minutes allow.


def _model(algo: str, game: str) -> Any:
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.vec_env import SubprocVecEnv

    makers = [partial(retrorig.make_env, retrorig.EnvSpec(game=game, episodic_life=True))] * 8
    if algo == "dqn":
        return DQN(
            "CnnPolicy",
            SubprocVecEnv(makers),
            learning_rate=2.5e-4,
            buffer_size=100_000,
            learning_starts=2_000,
            train_freq=1,
            gradient_steps=2,
            n_steps=3,
            target_update_interval=1_000,
            exploration_fraction=10_000 / _STEPS,
            exploration_final_eps=0.01,
            seed=0,
        )
    return PPO(
        "CnnPolicy",
        SubprocVecEnv(makers),
        learning_rate=5e-4,
        clip_range=0.2,
        n_steps=64,
        n_epochs=4,
        batch_size=128,
        ent_coef=0.01,
        seed=0,
    )


def train(algo: str, game: str, minutes: float) -> tuple[Any, list]:
    """The model, and each game's minute and result."""
    model, games, started = _model(algo, game), [], time.monotonic()

    def goes_on(own: dict[str, Any], _: object) -> bool:
        minute = (time.monotonic() - started) / 60
        games.extend((minute, i["result"]) for i in own["infos"] if "result" in i)
        return minute < minutes

    model.learn(_STEPS, goes_on)
    model.env.close()
    return model, games


class _Player:
    """PPO draws from its policy, and DQN keeps its last epsilon, which is `retrorig eval`'s."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput:
        actions = self._model.predict(inputs.obs["pixels"], deterministic=False)[0]
        return PolicyOutput(actions, np.zeros(len(actions)), policy_state)


def evaluate(model: Any, game: str, episodes: int, seed: int) -> dict[str, Any]:
    """Play the episodes that `retrorig eval` would."""
    with retrorig.WorkerPool(retrorig.EnvSpec(game=game), 8) as pool:
        found, seeds = pool.load_states([]), episode_seeds(seed, episodes)
        return summarise(play_episodes(pool, _Player(model), found, seeds, 0), None)
