"""How the agent learns."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from retrorig.config.settings import Count, Positive, Real, Settings, Share

NETWORK_SETTINGS = ("algo", "network", "hidden_units", "pixel_scaling", "dueling")
"""Those that a checkpoint's weights depend on."""


class LearnerConfig(Settings):
    algo: Literal["dqn"] = "dqn"
    """The learning algorithm."""
    network: Literal["nature", "small", "mlp"] = "nature"
    """nature or small for pixels, mlp for vectors."""
    hidden_units: Annotated[Positive, Field(le=16_384)] = 512
    """Width of the fully connected layers."""
    pixel_scaling: Literal["centred", "unit", "none"] = "centred"
    """centred subtracts the warm-up's mean frame and divides by the spread; unit divides by 255."""
    double_q: bool = True
    """Choose the next action with the online network, and value it with the target network."""
    dueling: bool = True
    """Separate outputs for a state's value and each action's advantage."""
    n_step: Annotated[Positive, Field(le=1000)] = 3
    """Rewards summed before bootstrapping."""
    discount: Share = 0.99
    """Discount per step."""
    huber_delta: Annotated[Real, Field(gt=0)] = 1.0
    """The error at which the loss turns from quadratic to linear."""
    max_gradient_norm: Annotated[Real, Field(ge=0)] = 10.0
    """Clip gradients to this norm; 0 does not clip."""
    optimizer: Literal["adam", "rmsprop"] = "adam"
    """The optimiser."""
    learning_rate: Annotated[Real, Field(gt=0)] = 1e-4
    """The optimiser's step size."""
    optimizer_epsilon: Annotated[Real, Field(gt=0)] = 1e-5
    """The constant in the optimiser's denominator."""
    weight_decay: Annotated[Real, Field(ge=0)] = 0.0
    """Decoupled with Adam, an L2 penalty with RMSprop."""
    batch_size: Annotated[Positive, Field(le=65_536)] = 32
    """Transitions per update."""
    memory_steps: Positive = 200_000
    """How many steps the memory holds."""
    warmup_steps: Count = 2_000
    """Steps collected before learning starts."""
    train_every_steps: Positive = 8
    """Steps between updates."""
    target_sync_steps: Positive = 2_000
    """Steps between updates of the target network."""
    target_tau: Annotated[Share, Field(gt=0)] = 1.0
    """How far each sync moves the target network: 1 copies, less is a soft update."""
    epsilon_schedule: Literal["linear", "exponential"] = "linear"
    """How the chance of a random action falls."""
    epsilon_start: Share = 1.0
    """The chance of a random action at first."""
    epsilon_end: Share = 0.01
    """The chance of a random action after the decay."""
    epsilon_decay_steps: Positive = 50_000
    """Steps from the first chance to the last."""

    @model_validator(mode="after")
    def _exponential_decay_has_positive_ends(self) -> Self:
        if self.epsilon_schedule == "exponential" and 0 in (self.epsilon_start, self.epsilon_end):
            raise ValueError("an exponential schedule needs epsilon_start and epsilon_end above 0")
        return self
