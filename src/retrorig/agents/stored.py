"""A policy in a checkpoint."""

from pathlib import Path
from typing import Any

from retrorig.agents.devices import pick_device
from retrorig.agents.networks import make_network
from retrorig.agents.policy import QPolicy
from retrorig.config.learner import NETWORK_SETTINGS
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.store.checkpoint import load_checkpoint, save_checkpoint


def policy_tree(policy: QPolicy, steps: int) -> dict[str, Any]:
    """No more than `read_policy` needs."""
    network = policy.network
    outline = {"shapes": network.shapes, "actions": network.actions, "steps": steps}
    return outline | {"learner": {"network": network.state_dict()}}


def save_policy(path: Path, policy: QPolicy, steps: int) -> None:
    save_checkpoint(path, policy_tree(policy, steps))


def read_policy(path: Path, config: Config) -> tuple[QPolicy, int]:
    """Any checkpoint's policy, and the steps that it was trained for."""
    device = pick_device(config.device)
    tree = load_checkpoint(path)
    try:
        shapes = {name: tuple(shape) for name, shape in tree["shapes"].items()}
        network = make_network(shapes, tree["actions"], config.learner, 0, device)
        network.load_state_dict(tree["learner"].get("averaged") or tree["learner"]["network"])
        return QPolicy(network), tree["steps"]
    except (KeyError, RuntimeError):
        raise InputError(
            f"{path} does not fit the network that the settings describe. Keep its run's "
            f"{', '.join(NETWORK_SETTINGS)}."
        ) from None
