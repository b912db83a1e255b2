"""Other names for settings. Each works as a flag, a key, a keyword and an attribute."""

from collections.abc import Mapping
from typing import Any

ALIASES = {
    # From other libraries.
    "lr": "learning_rate",
    "num_envs": "workers",
    "total_timesteps": "steps",
    # From earlier releases.
    "discount": "gamma",
    "eval_games": "eval_episodes",
    "gap_widening": "advantage_learning",
    "ladder_games": "ladder_episodes",
    "max_gradient_norm": "max_grad_norm",
    "memory_steps": "buffer_size",
    "prioritised": "prioritized",
    "recent_games": "recent_episodes",
    "save_memory": "save_buffer",
    "skip_frames": "frame_skip",
    "stack_frames": "frame_stack",
    "target_sync_steps": "target_update_interval",
    "target_tau": "tau",
    "train_every_steps": "train_freq",
    "warmup_steps": "learning_starts",
}
HINTS = {
    "end_e": "epsilon_end",
    "env_id": "game",
    "exploration_final_eps": "epsilon_end",
    "exploration_fraction": "epsilon_decay_steps",
    "exploration_initial_eps": "epsilon_start",
    "gradient_steps": "train_freq",
    "n_envs": "workers",
    "n_stack": "frame_stack",
    "start_e": "epsilon_start",
    "target_network_frequency": "target_update_interval",
}
"""Stable-Baselines3's and CleanRL's names that no spelling leads from to the nearest setting."""


def setting_name(key: str) -> str:
    name = key.replace("-", "_")
    return ALIASES.get(name, name)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def overlaid(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """As `base | over`, whichever names the two use."""
    hidden = set(map(setting_name, over))
    return {**{key: base[key] for key in base if setting_name(key) not in hidden}, **over}
