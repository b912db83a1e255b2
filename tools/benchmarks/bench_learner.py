"""DQN training steps a second on Airstriker, like for like with Stable-Baselines3.

Both have 8 environments, stacks of four 84x84 grey frames, the Nature network, Adam, and one batch
of 32 per 4 steps, with neither double Q, dueling nor n-step returns. The set-ups take turns, after
their warm-ups.
"""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from bench_pool import SPEC, sb3_env
from turns import medians, take_turns, timed

WORKERS, LEARNING_STARTS, BUFFER_SIZE = 8, 200, 10_000
Train = Callable[[int], object]


def sb3(stack: ExitStack, threads: int) -> Train:
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack

    envs = stack.enter_context(closing(VecFrameStack(SubprocVecEnv([sb3_env] * WORKERS), 4)))
    model = DQN(
        "CnnPolicy",
        envs,
        buffer_size=BUFFER_SIZE,
        learning_starts=LEARNING_STARTS,
        train_freq=1,
        gradient_steps=WORKERS // 4,
        exploration_initial_eps=0.01,
        exploration_final_eps=0.01,
        device="cpu",
    )

    def train(steps: int) -> None:
        torch.set_num_threads(threads)
        model.learn(steps, reset_num_timesteps=False)

    return train


def ours(stack: ExitStack, **settings: object) -> Train:
    import torch

    from retrorig import Config
    from retrorig.store.run import Run
    from retrorig.training.build import build_trainer
    from retrorig.training.preset import training_config

    plain = {"double_q": False, "dueling": False, "n_step": 1, "prioritized": False}
    plain |= {"network": "nature", "hidden_units": 512, "layer_norm": False}
    plain |= {"size": 84, "grey": True, "frame_stack": 4}
    plain |= {"hidden_layers": 1, "advantage_learning": 0, "rate_halving_steps": 0}
    plain |= {"weight_decay": 0, "average_steps": 0, "episodic_life": False}
    plain |= {"search_for_reward": False, "learning_rate": 1e-4}
    plain |= {"value_bins": 0, "factored_actions": False, "pixel_scaling": "unit"}
    plain |= {"batch_size": 32, "train_freq": 4, "target_update_interval": 10_000}
    sizes = {"workers": WORKERS, "learning_starts": LEARNING_STARTS, "buffer_size": BUFFER_SIZE}
    sizes |= {"log_every_steps": 10**9, "checkpoint_every_steps": 10**9, "eval_every_steps": 0}
    config = Config(env=SPEC, device="cpu", epsilon_start=0.01, **plain, **sizes, **settings)
    config = training_config(config)
    run = Run(Path(stack.enter_context(tempfile.TemporaryDirectory())))
    trainer = build_trainer(stack, config, run, {})

    def train(steps: int) -> None:
        torch.set_num_threads(trainer.config.threads)
        trainer.stops.config = config.replace(steps=trainer.agent.steps + steps)
        trainer.loop()

    return train


def main() -> None:
    from retrorig.config.host import cores

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--steps", type=int, default=240, help="per turn")
    options = parser.parse_args()
    with ExitStack() as stack:
        set_ups = {
            "Stable-Baselines3": sb3(stack, cores()),
            "retrorig": ours(stack),
            "retrorig, PyTorch": ours(stack, fused=False),
            "retrorig, PyTorch, float32": ours(stack, fused=False, precision="float32"),
            "retrorig, one thread": ours(stack, threads=1),
        }
        turns = {name: timed(train, options.steps) for name, train in set_ups.items()}
        speeds = medians(take_turns(turns, options.rounds))
    for name, speed in speeds.items():
        print(f"{name:28} {speed:4.0f} steps/s   {speed / speeds['Stable-Baselines3']:.2f}x")


if __name__ == "__main__":
    main()
