"""Evaluating a run while it trains, on workers of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from retrorig.config.run import Config
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.records import Policy
from retrorig.training.evaluate import game_seeds, play_games
from retrorig.training.rivals import Rival, views_of
from retrorig.training.summary import summarise

_FIRST_STEP = 25_000
_TRAINING_STEPS_PER_EVALUATION_STEP = 10


def _examined(config: Config) -> Sequence[str]:
    """Snapshots change, so a league's yardsticks are the CPU and its guests."""
    league = config.league
    if config.eval_states or not league.against:
        return config.eval_states or config.states
    return (*league.versus_states, *(config.states if league.cpu_share else ()))


class Examiner:
    """Every evaluation plays the same seeds, so that checkpoints are compared like for like."""

    def __init__(
        self, config: Config, policy: Policy, states: Mapping[str, State], against: Sequence[Rival]
    ) -> None:
        self._config, self._policy, self._against = config, policy, against
        self._states = [states[name] for name in dict.fromkeys(_examined(config))]
        if not config.eval_states and (count := len(self._states)) > config.eval_games:
            spread = (n * count // config.eval_games for n in range(config.eval_games))
            self._states = [self._states[index] for index in spread]
        self._pool: WorkerPool | None = None
        self.last_step: int | None = None
        self._due_step = _FIRST_STEP if config.eval_every_steps is None else config.eval_every_steps

    def due(self, steps: int) -> bool:
        return 0 < self._due_step <= steps

    def evaluate(self, steps: int, between_steps: Callable[[], None]) -> dict[str, Any]:
        config, states = self._config, self._states
        seeds = game_seeds(config.seed, max(1, config.eval_games // len(states)), periodic=True)
        if self._pool is None:
            workers = min(config.workers, len(seeds) * len(states))
            self._pool = WorkerPool(
                config.env,
                workers,
                states[:1],
                deadline_seconds=config.deadline_seconds,
                max_failures=config.max_failures,
                _views=views_of(self._against),
            )
        games = play_games(
            self._pool,
            self._policy,
            states,
            seeds,
            config.eval_epsilon,
            between_steps,
            self._against,
        )
        summary = summarise(games, config.matchmaking.win_return)
        if every := config.eval_every_steps:
            self._due_step = (steps // every + 1) * every
        else:
            cost = round(summary["mean_steps"] * summary["episodes"])
            self._due_step = steps + max(_FIRST_STEP, _TRAINING_STEPS_PER_EVALUATION_STEP * cost)
        self.last_step = steps
        return summary

    def state_dict(self) -> dict[str, Any]:
        return {"last_step": self.last_step, "due_step": self._due_step}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.last_step, self._due_step = state["last_step"], state["due_step"]

    def close(self) -> None:
        if self._pool:
            self._pool.close()
