"""The algorithms by name. Nothing outside this package chooses by `algo`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from retrorig.agents.agent import Agent, Explorer, Network, NetworkPolicy
from retrorig.agents.dqn.agent import QAgent
from retrorig.agents.dqn.explorer import QExplorer
from retrorig.agents.networks import make_network
from retrorig.agents.policy import QPolicy
from retrorig.config.learner import LearnerConfig
from retrorig.config.run import Config
from retrorig.observations import Shapes
from retrorig.records import Demo


@dataclass(frozen=True)
class Algorithm:
    """An algorithm is four constructors. `Any` stands for its own kind of network or explorer."""

    network: Callable[[Shapes, int, LearnerConfig, int, torch.device, Sequence[str], int], Network]
    """It takes the arguments of `make_network`."""
    policy: Callable[[Any], NetworkPolicy]
    """It takes a network, and gives the policy that is evaluated."""
    explorer: Callable[[Any, Config, range, np.random.Generator], Explorer]
    """It takes a network, and the range of the run's workers that it plays on."""
    agent: Callable[[Any, Config, Shapes, np.random.Generator, Sequence[Demo]], Agent]
    """It takes an explorer, and the shapes of one frame."""


_DQN = Algorithm(make_network, QPolicy, QExplorer, QAgent)
ALGORITHMS = {"dqn": _DQN, "drqn": _DQN, "ensemble": _DQN, "nature-dqn": _DQN}


def blank_network(config: Config, shapes: Shapes, actions: int, device: torch.device) -> Network:
    """Return a network for weights to be loaded into."""
    return algorithm_of(config).network(shapes, actions, config.learner, 0, device, (), 1)


def algorithm_of(config: Config) -> Algorithm:
    return ALGORITHMS[config.learner.algo]
