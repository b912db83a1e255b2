"""What a game's profile holds."""

from dataclasses import dataclass, field

from retrorig.config.rules import Rules
from retrorig.config.settings import Layer

HARDWARE = ("cpu", "gpu")
SIZES = frozenset(
    {"size", "network", "channels", "hidden_units", "hidden_layers", "lstm_units", "precision"}
    | {"workers", "threads", "steps", "minutes", "eval_episodes", "eval_every_steps"}
    | {"batch_size", "buffer_size", "learning_starts", "train_freq", "target_update_interval"}
    | {"learning_rate", "rate_halving_steps", "average_steps", "epsilon_decay_steps"}
)
"""Hardware may choose only these sizes and amounts."""


@dataclass(frozen=True)
class Profile:
    env: Layer = field(default_factory=dict)
    """The defaults of every environment of the game. Only they and `no_fight` set its task."""
    no_fight: Layer = field(default_factory=dict)
    """Further ones for a fighter that is played with `as_fight` off."""
    train: Layer = field(default_factory=dict)
    """The defaults for training on the game."""
    pixels: Layer = field(default_factory=dict)
    """Further ones for learning from its pictures, on any hardware."""
    fighting: Layer = field(default_factory=dict)
    """Further ones for training on it as a fight."""
    sizes: dict[str, Layer] = field(default_factory=dict)
    """By the kind of hardware, the sizes for learning from its pictures."""
    fight: Rules | None = None
