"""A run's trained agent, or random play, ready to be put into a game."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retrorig.config.run import Config, read_config
from retrorig.envs.resolve import resolve
from retrorig.envs.shelf import StateShelf
from retrorig.errors import InputError
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.records import RANDOM, Policy
from retrorig.runs import Run
from retrorig.training.rivals import Rival, views_of

if TYPE_CHECKING:
    from retrorig.agents.networks import QNetwork


@dataclass(frozen=True)
class Agent:
    config: Config
    network: "QNetwork | None" = None
    policy: Policy | None = None
    run: Run | None = None
    trained_steps: int = 0

    @cached_property
    def states(self) -> list[State]:
        """Those that the config names, each once."""
        found = StateShelf(resolve(self.config.env)[1].game).get_all(self.config.states)
        return list({state.name: state for state in found}.values())

    def as_rival(self, name: str) -> Rival:
        return Rival(name, self.policy, resolve(self.config.env)[0]) if self.policy else Rival(name)

    def open_pool(
        self, workers: int, record: Path | None = None, against: Sequence[Rival] = ()
    ) -> WorkerPool:
        views = views_of(against)
        pool = WorkerPool(self.config.env, workers, self.states[:1], record=record, _views=views)
        try:
            pool.load_states(self.states)
            if self.network:
                from retrorig.agents.devices import use_threads

                self.network.check_fit(pool.shapes, len(pool.action_names))
                use_threads(1)  # Acting gains nothing from more.
        except InputError:
            pool.close()
            raise
        return pool


def open_agent(
    name: str | Path, checkpoint: str, settings: dict[str, Any], trust_code: bool = False
) -> Agent:
    """`settings` override the run's own. Random play does not wait for PyTorch to load."""
    if name == RANDOM:
        return Agent(read_config(flags=settings))
    from retrorig.agents.devices import pick_device
    from retrorig.agents.policy import QPolicy
    from retrorig.training.checkpoint import load_network

    run = Run.open(name)
    config = run.config(trust_code).replace(**{"device": "auto"} | settings)
    path = run.find_checkpoint(checkpoint)
    network, steps = load_network(path, config.learner, pick_device(config.device))
    config = config.replace(states=[run.own_state(state) for state in config.states])
    return Agent(config, network, QPolicy(network), run, steps)
