"""What an algorithm gives the rest of retrorig: a network, two policies on it, and an agent."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from torch import nn

from retrorig.buffers.base import ReplayBuffer
from retrorig.errors import InputError, RetrorigError
from retrorig.interfaces import Policy
from retrorig.observations import Parts, Shapes, unlabelled
from retrorig.records import Experience, PolicyState, Progress


class Network(nn.Module):
    """A network holds all the weights that a policy plays by."""

    def __init__(self, shapes: Shapes, actions: int) -> None:
        super().__init__()
        self.shapes = unlabelled(shapes)
        self.actions = actions

    def check_fit(self, shapes: Shapes, actions: int) -> None:
        if (shapes := unlabelled(shapes), actions) != (self.shapes, self.actions):
            raise InputError(
                f"The agent was trained on {self.shapes} with {self.actions} actions, and this "
                f"environment gives {shapes} with {actions}. Keep its observations and actions."
            )


class NetworkPolicy(Policy):
    """A network's policy can be stored, and sent to another machine, as its weights."""

    network: Network
    wrapper_memory = b""
    """What the user's wrappers had gathered when it was trained, such as a running mean."""


class Explorer(NetworkPolicy):
    """An explorer plays in training. Each actor of a cluster has one of its own."""

    progress = Progress()
    """The agent keeps this up to date. Like the weights, it is passed on to the actors."""

    def worth_sending(self, policy_state: PolicyState, ages: np.ndarray) -> PolicyState:
        """Return what the agent needs of the state, so many steps into each worker's episode."""
        return policy_state

    def state_dict(self) -> dict[str, Any]:
        """Return what an exact resume needs, apart from the weights and the progress."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        return


class Agent(Protocol):
    """An agent learns from the steps that its `policy` plays.

    From a cluster, an observation comes with only the newest frame of its stack.
    """

    policy: Explorer
    eval_policy: NetworkPolicy
    """This is the one that is evaluated. Checkpoints store and restore its weights."""
    buffer: ReplayBuffer | None = None
    """Checkpoints store and restore this too."""

    @property
    def steps(self) -> int: ...
    @property
    def updates(self) -> int: ...

    def pretrain(self) -> Iterator[None]:
        """Learn what can be learned before any play. The run can be stopped at each yield."""
        return iter(())

    def begin(self, workers: Sequence[int], obs: Parts) -> None:
        """Note that these workers begin new episodes, which no step led to."""

    def observe(self, experience: Experience) -> None:
        """Take in one step of some workers, and add their number to `steps`."""

    def update(self, coming_steps: int) -> None:
        """Do the learning that is due while so many steps are being played."""

    def take_metrics(self) -> dict[str, float]:
        """Return figures for the log, over the time since the last call."""

    def state_dict(self, to_resume: bool = False) -> dict[str, Any]:
        """Return the agent's own part of a checkpoint, and `to_resume` the work under way too."""

    def load_state_dict(self, state: dict[str, Any], lost_buffer: bool) -> None:
        """Go on from a whole checkpoint, which also holds `steps`."""


def diverged(steps: int) -> RetrorigError:
    """Return the error that stops a run before it stores numbers that are not finite."""
    return RetrorigError(
        f"The loss is not finite at step {steps:,}. The checkpoints are older. "
        "Lower learning_rate, or look for rewards or observations that are not finite."
    )
