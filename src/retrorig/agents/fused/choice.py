"""Choosing between the fused learner and PyTorch."""

from retrorig.agents.agent import Network
from retrorig.agents.fused import library
from retrorig.agents.fused.torsos import NETWORKS
from retrorig.agents.networks import QNetwork
from retrorig.observations import FEATURES, PIXELS


def why_not_fused(network: Network) -> str:
    """Say why PyTorch must run this network, or return "" if the fused learner can."""
    if not isinstance(network, QNetwork):
        return "the fused learner does not take this algorithm"
    config = network.config
    if not config.fused:
        return "fused is off"
    lacking = {
        "a GPU": network.device.type != "cpu",
        "this network": config.network not in NETWORKS,
        "these observations": not network.shapes.keys() <= {PIXELS, FEATURES},
        "several heads": config.ensemble.heads > 1,
        "prior_scale": config.ensemble.prior_scale,
        "bfloat16": config.precision == "bfloat16",
        "rmsprop": config.optimizer != "adam",
        "backward_update": config.backward_update,
        "parameter_noise": config.parameter_noise,
    }
    if option := next((name for name, found in lacking.items() if found), None):
        return f"the fused learner does not take {option}"
    return "" if library.installed() else "retrorig was installed without a C compiler"


def describe_path(network: Network) -> str:
    """Say what runs the network."""
    if reason := why_not_fused(network):
        return f"PyTorch, as {reason}"
    kernels = library.installed()
    assert kernels
    return f"fused, with {kernels.instructions}"
