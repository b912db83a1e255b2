"""PQN (Gallici et al. 2024), which retrorig does not offer, on retrorig's pool and network.

It has no replay buffer and no target network, and learns from the lambda-returns of short rollouts.
"""

import argparse
import time

import numpy as np
import torch
from trials import FRESH_SEED

from retrorig import Config, WorkerPool
from retrorig.agents.devices import to_device, use_threads
from retrorig.agents.dqn.learner import QLearner
from retrorig.agents.losses import taken
from retrorig.agents.networks import make_network
from retrorig.agents.policy import QPolicy
from retrorig.evaluation.episodes import episode_seeds, play_episodes
from retrorig.evaluation.summary import summarise
from retrorig.observations import PIXELS
from retrorig.training.preset import training_config

WORKERS, ROLLOUT_STEPS, EPOCHS, BATCH, LAMBDA = 32, 32, 2, 64, 0.65
CPU = torch.device("cpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", help="Such as ALE/Breakout-v5.")
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    config = training_config(Config(game=options.game, value_bins=0), "cpu")
    settings, steps, rng = config.learner, 0, np.random.default_rng(0)
    use_threads(1)
    with WorkerPool(config.env, WORKERS) as pool:
        count, obs = pool.action_map.count, pool.reset()
        names, stack = pool.env_info.action_names, config.env.frame_stack
        network = make_network(pool.shapes, count, settings, 0, CPU, names, stack)
        optimizer, started = torch.optim.RAdam(network.parameters(), 5e-4), time.monotonic()

        def values(pixels: np.ndarray) -> torch.Tensor:
            return network(to_device({PIXELS: pixels}, CPU))

        while (progress := (time.monotonic() - started) / 60 / options.minutes) < 1:
            optimizer.param_groups[0]["lr"] = 5e-4 * (1 - 0.9 * progress)
            rollout, epsilon = [], max(0.01, 1 - 10 * progress)
            with torch.no_grad():
                table = values(obs)[:, 0].numpy()
                for _ in range(ROLLOUT_STEPS):
                    explores, drawn = (
                        rng.random(WORKERS) < epsilon,
                        rng.integers(count, size=WORKERS),
                    )
                    step = pool.step(actions := np.where(explores, drawn, table.argmax(1)))
                    table = values(step.obs)[:, 0].numpy()
                    kept = settings.gamma * ~(step.terminated | step.truncated)
                    rollout.append((obs, actions, step.reward, kept, table.max(1)))
                    obs = step.obs
            seen, chosen, targets, kept, best = map(np.stack, zip(*rollout, strict=True))
            later = best[-1]
            for at in reversed(range(ROLLOUT_STEPS)):
                targets[at] += kept[at] * (LAMBDA * later + (1 - LAMBDA) * best[at])
                later = targets[at]
            seen, chosen, targets = map(np.concatenate, (seen, chosen, targets))
            if not steps:
                QLearner(network).calibrate({PIXELS: seen})
            for _ in range(EPOCHS):
                for rows in rng.permutation(len(seen)).reshape(-1, BATCH):
                    predicted = taken(values(seen[rows]), torch.from_numpy(chosen[rows]))[:, 0]
                    optimizer.zero_grad()
                    (predicted - torch.from_numpy(targets[rows])).square().mean().backward()
                    torch.nn.utils.clip_grad_norm_(network.parameters(), 10)
                    optimizer.step()
            steps += len(seen)
        seeds, states = episode_seeds(FRESH_SEED, 16), pool.playing[:1]
        played = play_episodes(pool, QPolicy(network), states, seeds, config.eval_epsilon)
    print(f"{summarise(played)['mean_return']:.1f} after {steps:,} steps")


if __name__ == "__main__":
    main()
