"""A policy in a checkpoint."""

from pathlib import Path
from typing import Any

import numpy as np

from retrorig.agents.agent import Agent, NetworkPolicy, diverged
from retrorig.agents.algorithms import algorithm_of, blank_network
from retrorig.agents.devices import pick_device
from retrorig.config.learner import NETWORK_SETTINGS
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.store.checkpoint import load_checkpoint, save_checkpoint


def policy_tree(policy: NetworkPolicy, steps: int) -> dict[str, Any]:
    """Return the part that every checkpoint has, which is all that `read_policy` needs."""
    network = policy.network
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise diverged(steps)
    outline = {"shapes": network.shapes, "actions": network.actions, "steps": steps}
    if policy.wrapper_memory:
        outline["wrapper_memory"] = np.array(bytearray(policy.wrapper_memory), np.uint8)
    return outline | {"policy": network.state_dict()}


def agent_tree(agent: Agent, to_resume: bool = False) -> dict[str, Any]:
    """Return an agent's part of a checkpoint, and `to_resume` its work under way too."""
    return agent.state_dict(to_resume) | policy_tree(agent.eval_policy, agent.steps)


def save_policy(path: Path, policy: NetworkPolicy, steps: int) -> None:
    save_checkpoint(path, policy_tree(policy, steps))


def read_policy(path: Path, config: Config) -> tuple[NetworkPolicy, int]:
    """Return any checkpoint's policy, and the steps that it was trained for."""
    tree = load_checkpoint(path)
    if not tree.keys() >= {"shapes", "actions", "steps", "policy"}:
        raise InputError(f"{path} holds no policy. Choose another checkpoint.")
    return policy_of(tree, config, str(path)), tree["steps"]


def policy_of(tree: dict[str, Any], config: Config, source: str = "The agent") -> NetworkPolicy:
    device = pick_device(config.device)
    shapes = {name: tuple(shape) for name, shape in tree["shapes"].items()}
    network = blank_network(config, shapes, tree["actions"], device)
    if _sizes(network.state_dict()) != _sizes(tree["policy"]):
        raise InputError(
            f"{source} does not fit the network that the settings describe. Keep its run's "
            f"{', '.join(NETWORK_SETTINGS)}."
        )
    network.load_state_dict(tree["policy"])
    policy = algorithm_of(config).policy(network)
    policy.wrapper_memory = bytes(tree.get("wrapper_memory", b""))
    return policy


def _sizes(weights: dict[str, Any]) -> dict[str, Any]:
    return {name: getattr(weight, "shape", None) for name, weight in weights.items()}
