"""How the agent learns."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from retrorig.config.algos import DrqnConfig, EnsembleConfig
from retrorig.config.settings import (
    Count,
    Many,
    Positive,
    Real,
    Settings,
    Share,
    as_keyword,
    unused,
)
from retrorig.errors import did_you_mean

NETWORK_SETTINGS = (
    "algo",
    "network",
    "channels",
    "hidden_units",
    "hidden_layers",
    "pixel_scaling",
    "mask_blanks",
    "dueling",
    "factored_actions",
    "value_bins",
    "layer_norm",
    "squash_values",
    "lstm_units",
    "heads",
    "prior_scale",
)
"""Those that a checkpoint's weights depend on."""
MOST_BINNED_VALUE = 100
_NETWORKS = ("axes", "conv-axes", "deep-axes", "small", "nature", "impala", "mlp")
_Channels = Annotated[Positive, Field(le=1024, multiple_of=8)]


def _network(value: Any) -> Any:
    if callable(value) or (isinstance(value, str) and all(value.partition(":"))):
        return value
    if (name := as_keyword(value)) in _NETWORKS:
        return name
    near = did_you_mean(str(value), _NETWORKS)
    raise ValueError(f"should be {', '.join(_NETWORKS)}, or your own as module:name.{near}")


class LearnerConfig(Settings):
    """The network, the replay buffer, exploration and the updates.

    The defaults are the recipe for learning from pictures on a CPU.
    """

    algo: Literal["dqn", "drqn", "ensemble", "nature-dqn"] = "dqn"
    """drqn adds an LSTM, ensemble 10 heads with priors; nature-dqn is plain, as in the paper."""
    network: Annotated[str | Callable[..., Any], BeforeValidator(_network)] = "conv-axes"
    """axes, conv-axes, deep-axes, small, nature or impala; mlp for vectors; or module:name."""
    channels: Annotated[tuple[_Channels, ...], Many] = (24, 16)
    """For conv-axes: the channels of its patches, and then of each 3x3 convolution, in eights."""
    layer_norm: bool = True
    """Apply layer normalisation to the hidden layers."""
    hidden_units: Annotated[Positive, Field(le=16_384)] = 256
    """Width of the fully connected layers."""
    hidden_layers: Annotated[Positive, Field(le=16)] = 2
    """How many fully connected layers there are."""
    pixel_scaling: Literal["centred", "motion", "unit", "none"] = "motion"
    """centred goes by the warm-up's mean and spread; motion also stresses changes; unit is /255."""
    mask_blanks: bool = False
    """Leave all-zero frames out of the centring. A run with blank_probability turns it on."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """PyTorch's number type for the first layers; auto is bfloat16 where that is native."""
    fused: bool = True
    """On a CPU, run our networks in native code, in float32, where it can; else use PyTorch."""
    double_q: bool = False
    """Choose the next action with the online network, and value it with the target network."""
    dueling: bool = True
    """Separate outputs for a state's value and each action's advantage."""
    factored_actions: bool = True
    """Let actions that press the same buttons learn from each other's steps."""
    value_bins: Annotated[Count, Field(le=1024)] = 32
    """Learn each value, from -100 to 100, as a histogram of this many bins; 0 learns a number."""
    n_step: Annotated[Positive, Field(le=1000)] = 3
    """How many rewards are summed before bootstrapping (n-step returns)."""
    gamma: Share = 0.98
    """The discount factor, per step."""
    advantage_learning: Annotated[Share, Field(lt=1)] = 0.5
    """Lower each target by this share of the gap between its action and the best one."""
    side_loss: Annotated[Real, Field(ge=0)] = 0.0
    """For a fighter: the weight of a loss for predicting its features from the picture."""
    squash_values: bool = False
    """Learn roughly the square root of each value, so that large rewards need no clipping."""
    huber_delta: Annotated[Real, Field(gt=0)] = 1.0
    """Without value_bins: the error at which the loss turns from quadratic to linear."""
    max_grad_norm: Annotated[Real, Field(ge=0)] = 10.0
    """Clip gradients to this norm; 0 does not clip."""
    optimizer: Literal["adam", "rmsprop"] = "adam"
    """The optimiser."""
    learning_rate: Annotated[Real, Field(gt=0)] = 1e-3
    """The optimiser's learning rate."""
    rate_halving_steps: Count = 200_000
    """The learning rate is a half after this many steps, a third after twice as many; 0 is off."""
    average_steps: Count = 5_000
    """Evaluate and keep a mean of the weights over about this many steps; 0 keeps the latest."""
    play_averaged: bool = True
    """Play with that mean in training too, and not with the latest weights."""
    optimizer_epsilon: Annotated[Real, Field(gt=0)] = 1e-5
    """The constant in the optimiser's denominator."""
    weight_decay: Annotated[Real, Field(ge=0)] = 0.3
    """Weight decay: decoupled with Adam, an L2 penalty with RMSprop."""
    batch_size: Annotated[Positive, Field(le=65_536)] = 64
    """Transitions per update; for drqn, sequences."""
    buffer_size: Positive = 200_000
    """How many steps the replay buffer holds, over all workers."""
    learning_starts: Count = 2_000
    """Steps collected before learning starts."""
    train_freq: Positive = 16
    """Steps between updates, summed over workers. SB3 counts steps of each worker instead."""
    target_update_interval: Positive = 500
    """Steps between updates of the target network."""
    tau: Annotated[Share, Field(gt=0)] = 1.0
    """How far each update of the target network moves it: 1 copies, less is a soft update."""
    epsilon_schedule: Literal["linear", "exponential"] = "linear"
    """How the chance of a random action falls."""
    epsilon_start: Share = 1.0
    """The chance of a random action at first."""
    epsilon_end: Share = 0.03
    """The chance of a random action after the decay."""
    epsilon_decay_steps: Positive = 10_000
    """Steps from epsilon_start to epsilon_end. SB3's exploration_fraction is a share instead."""
    epsilon_spread: bool = False
    """Let each worker's epsilon end at its own value, from 0.4 down to 0.0007."""
    temperature: Annotated[Real, Field(ge=0)] = 0.0
    """Draw actions by a softmax of their values over this, in evaluation too; 0 is greedy."""
    search_for_reward: bool = True
    """Play random actions while rewards are rarer than 1 in 1,000 steps, until there are 20."""
    search_hold_steps: Annotated[tuple[Positive, ...], Many] = (1, 20)
    """In that search, the workers take turns to hold their actions for about so many steps."""
    parameter_noise: bool = False
    """Explore by noise in the weights, as much as epsilon would, and not by random actions."""

    prioritized: bool = True
    """Prioritized replay: sample each transition in proportion to its latest error."""
    priority_exponent: Share = 0.6
    """For prioritized: how much the errors count (alpha); 0 samples uniformly."""
    importance_exponent: Share = 0.5
    """For prioritized: how far importance weights undo the bias (beta); 1 fully."""
    backward_update: bool = False
    """Learn from whole episodes, last step first."""
    backward_beta: Share = 0.5
    """How much of each target the backward update passes to the step before."""

    demo_share: Annotated[Share, Field(lt=1)] = 0.25
    """With demos: their share of each batch; 0 does not learn from their steps."""
    demo_updates: Count = 1_000
    """With demos: updates on them alone, before any play."""
    demo_margin: Annotated[Real, Field(ge=0)] = 0.8
    """With demos: how far the recorded action's value must lead, until the agent does better."""

    drqn: DrqnConfig = DrqnConfig()
    ensemble: EnsembleConfig = EnsembleConfig()

    @property
    def recurrent(self) -> bool:
        return self.algo == "drqn"

    @property
    def own_network(self) -> bool:
        return self.network not in _NETWORKS

    @property
    def large_network(self) -> bool:
        """Tell whether learning costs more than emulating does."""
        return self.own_network or self.network in ("nature", "impala") or len(self.channels) > 2

    def faults(self) -> list[str]:
        faults = super().faults()
        if not self.recurrent:
            faults += unused(self.drqn.changed(DrqnConfig.model_fields), "algo = drqn")
        if self.network != "conv-axes":
            faults += unused(self.changed(["channels"]), "network = conv-axes")
        if not self.prioritized:
            exponents = self.changed(("priority_exponent", "importance_exponent"))
            faults += unused(exponents, "prioritized")
        if not self.backward_update:
            faults += unused(self.changed(["backward_beta"]), "backward_update")
        backward, noise = self.backward_update, self.parameter_noise
        ends = (self.epsilon_start, self.epsilon_end)
        clashes = {
            "an exponential schedule needs epsilon_start and epsilon_end above 0": (
                self.epsilon_schedule == "exponential" and 0 in ends
            ),
            "channels should list 2 to 16 sizes, such as 24 16": not 2 <= len(self.channels) <= 16,
            "search_hold_steps should list one number or more": not self.search_hold_steps,
            "an ensemble needs 2 heads or more": self.algo == "ensemble"
            and self.ensemble.heads < 2,
            "backward_update has its own targets: drop n_step, double_q and advantage_learning": (
                backward and (self.n_step > 1 or self.double_q or self.advantage_learning)
            ),
            "backward_update draws whole episodes, so it goes with neither prioritized nor drqn": (
                backward and (self.prioritized or self.recurrent)
            ),
            "value_bins should be 16 or more, or 0": 0 < self.value_bins < 16,
            "value_bins cannot take a prior's values: set one of them to 0": (
                self.value_bins and self.ensemble.prior_scale
            ),
            "parameter_noise plays greedily, so leave out temperature": noise and self.temperature,
            "parameter_noise needs layer_norm": noise and not self.layer_norm,
            "parameter_noise replaces the exploring of epsilon_spread and heads; choose one": (
                noise and (self.epsilon_spread or self.ensemble.heads > 1)
            ),
            "parameter_noise would give drqn the states of another network; choose one": (
                noise and self.recurrent
            ),
        }
        return faults + [complaint for complaint, found in clashes.items() if found]
