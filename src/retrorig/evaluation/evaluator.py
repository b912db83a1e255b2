"""Evaluating a run while it trains, on workers of its own."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

from retrorig.config.run import Config
from retrorig.envs.memory import knowledge_in
from retrorig.evaluation.episodes import episode_seeds, play_episodes
from retrorig.evaluation.summary import summarise
from retrorig.pool.master import WorkerPool
from retrorig.records import State
from retrorig.rollout.opponents import Opponent, specs_of
from retrorig.rollout.runner import open_pool
from retrorig.tasks.matchups import by_level
from retrorig.tasks.opening import OpenGame

if TYPE_CHECKING:
    from retrorig.agents.agent import NetworkPolicy

_FIRST_STEP = 25_000
_TRAINING_STEPS_PER_EVALUATION_STEP = 10


def evaluated_states(config: Config) -> Sequence[str]:
    """Return the states to evaluate. A league is measured by the CPU and its fixed opponents."""
    league = config.league
    if config.eval_states or not league.against:
        return config.eval_states or config.states
    return (*league.versus_states, *(config.states if league.cpu_share else ()))


def _are_its_hardest_levels(config: Config, game: OpenGame) -> bool:
    """Tell whether `eval_states` are those that a curriculum gets if it names none."""
    if config.matchmaking.matchmaker != "curriculum":
        return False
    ladders = by_level(game.states, game.build_spec.rules, config.states)
    return set(config.eval_states) == {ladder[-1] for ladder in ladders}


class Evaluator:
    """Every evaluation plays the same seeds, so that checkpoints are compared like for like."""

    def __init__(
        self,
        config: Config,
        game: OpenGame,
        states: Mapping[str, State],
        against: Sequence[Opponent],
    ) -> None:
        self._config = config
        self._game = game
        self._against = against
        self.states = [states[name] for name in dict.fromkeys(evaluated_states(config))]
        is_named = config.eval_states and not _are_its_hardest_levels(config, game)
        if not is_named and (count := len(self.states)) > config.eval_episodes:
            spread = (n * count // config.eval_episodes for n in range(config.eval_episodes))
            self.states = [self.states[index] for index in spread]
        self._pool: WorkerPool | None = None
        self.last_step: int | None = None
        self._due_step = _FIRST_STEP if config.eval_every_steps is None else config.eval_every_steps

    def due(self, steps: int) -> bool:
        return 0 < self._due_step <= steps

    @property
    def travels(self) -> bool:
        """Whether a copy can work in another process. An opponent may be any user's object."""
        return not any(opponent.policy for opponent in self._against)

    def without_workers(self) -> Self:
        other = copy(self)
        other._pool = None
        return other

    def play(self, policy: "NetworkPolicy", between_steps: Callable[[], None]) -> dict[str, Any]:
        config, states = self._config, self.states
        seeds = episode_seeds(
            config.seed, max(1, config.eval_episodes // len(states)), periodic=True
        )
        if self._pool is None:
            workers = min(config.workers, len(seeds) * len(states))
            opponent_specs = specs_of(self._against)
            self._pool = open_pool(
                config, self._game, states[:1] * workers, opponent_specs=opponent_specs, habits=True
            )
        if knowledge := knowledge_in(policy.wrapper_memory):
            self._pool.remember([knowledge] * self._pool.workers)
        results = play_episodes(
            self._pool, policy, states, seeds, config.eval_epsilon, between_steps, self._against
        )
        return summarise(results, config.matchmaking.win_return)

    def earliest_after(self, steps: int, played_steps: int) -> int:
        """Return when the next evaluation is due, if the one at `steps` plays so many."""
        if every := self._config.eval_every_steps:
            return (steps // every + 1) * every
        return steps + max(_FIRST_STEP, _TRAINING_STEPS_PER_EVALUATION_STEP * played_steps)

    def note(self, steps: int, summary: Mapping[str, Any]) -> None:
        self._due_step = self.earliest_after(
            steps, round(summary["mean_steps"] * summary["episodes"])
        )
        self.last_step = steps

    def state_dict(self) -> dict[str, Any]:
        return {"last_step": self.last_step, "due_step": self._due_step}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.last_step = state["last_step"]
        self._due_step = state["due_step"]

    def close(self) -> None:
        if self._pool:
            self._pool.close()
