"""A run's trained agent, or random play, ready to be put into a game."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retrorig.config.run import Config, read_config
from retrorig.errors import InputError
from retrorig.pool.master import WorkerPool
from retrorig.records import Policy
from retrorig.runs import Run

if TYPE_CHECKING:
    from retrorig.agents.networks import QNetwork

RANDOM = "random"


@dataclass(frozen=True)
class Agent:
    config: Config
    network: "QNetwork | None" = None
    policy: Policy | None = None
    run: Run | None = None

    def open_pool(self, workers: int) -> WorkerPool:
        pool = WorkerPool(self.config.env, workers)
        if self.network and (misfit := self.network.misfit(pool.shapes, len(pool.action_names))):
            pool.close()
            raise InputError(misfit)
        return pool


def open_agent(
    name: str | Path, checkpoint: str, settings: dict[str, Any], trust_code: bool = False
) -> Agent:
    """`settings` override the run's own. Random play does not wait for PyTorch to load."""
    if name == RANDOM:
        return Agent(read_config(flags=settings))
    from retrorig.agents.devices import pick_device, use_threads
    from retrorig.agents.policy import QPolicy
    from retrorig.training.checkpoint import load_network

    run = Run.open(name)
    config = run.config(trust_code).replace(**{"device": "auto"} | settings)
    path = run.find_checkpoint(checkpoint)
    network = load_network(path, config.learner, pick_device(config.device))
    use_threads(0, config.workers)
    config = config.replace(states=[run.own_state(state) for state in config.states])
    return Agent(config, network, QPolicy(network), run)
