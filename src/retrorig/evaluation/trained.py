"""A run's trained agent, or random play, ready to be put into a game."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retrorig.config.run import Config, read_config
from retrorig.envs.resolve import OpenGame, open_game
from retrorig.errors import InputError
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.pool.trial import load_states
from retrorig.records import RANDOM
from retrorig.rollout.opponents import Opponent, views_of
from retrorig.runs import Run

if TYPE_CHECKING:
    from retrorig.agents.policy import QPolicy


@dataclass(frozen=True)
class TrainedAgent:
    config: Config
    policy: "QPolicy | None" = None
    run: Run | None = None
    steps: int = 0

    @cached_property
    def game(self) -> OpenGame:
        return open_game(self.config.env)

    @cached_property
    def states(self) -> list[State]:
        """Those that the config names, each once."""
        return list({s.name: s for s in self.game.states.get_all(self.config.states)}.values())

    def as_opponent(self, name: str) -> Opponent:
        return Opponent(name, self.policy, self.game.spec) if self.policy else Opponent(name)

    def open_pool(
        self, workers: int, record: Path | None = None, against: Sequence[Opponent] = ()
    ) -> WorkerPool:
        first = load_states(self.game, self.states)[:1]
        pool = WorkerPool(self.game, workers, first, record=record, _views=views_of(against))
        try:
            if self.policy:
                from retrorig.agents.devices import use_threads

                self.policy.network.check_fit(pool.shapes, len(pool.action_names))
                use_threads(1)  # Acting gains nothing from more.
        except InputError:
            pool.close()
            raise
        return pool


def open_agent(
    name: str | Path, checkpoint: str, settings: dict[str, Any], trust_code: bool = False
) -> TrainedAgent:
    """`settings` override the run's own. Random play does not wait for PyTorch to load."""
    if name == RANDOM:
        return TrainedAgent(read_config(flags=settings))
    from retrorig.checkpoints.file import read_policy

    run = Run.open(name)
    config = run.config(trust_code).replace(**{"device": "auto"} | settings)
    policy, steps = read_policy(run.find_checkpoint(checkpoint), config)
    config = config.replace(states=[run.own_state(state) for state in config.states])
    return TrainedAgent(config, policy, run, steps)
