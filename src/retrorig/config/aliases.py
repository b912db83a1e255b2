"""Other libraries' names for our settings."""

ALIASES = {"lr": "learning_rate", "num_envs": "workers", "total_timesteps": "steps"}
"""Each of these works as a flag, a key and a keyword."""
HINTS = {
    "discount": "gamma",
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
"""These names of other libraries are refused, with the nearest setting."""


def setting_name(key: str) -> str:
    name = key.replace("-", "_")
    return ALIASES.get(name, name)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
