"""What random play and the best single action score on a run's task. It is kept in the run."""

import json
import statistics
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from retrorig.config.run import Config
from retrorig.errors import RetrorigError
from retrorig.evaluation.constant import ConstantPolicy, action_name, best_action
from retrorig.evaluation.episodes import Results, episode_seeds, play_episodes
from retrorig.evaluation.evaluator import evaluated_states
from retrorig.evaluation.opponents import open_opponents
from retrorig.evaluation.summary import summarise
from retrorig.evaluation.trained import TrainedAgent
from retrorig.files import write_bytes
from retrorig.interfaces import Policy
from retrorig.pool.master import WorkerPool
from retrorig.report.results import BASELINES_VERSION, IN_TRAINING, read_baselines
from retrorig.rollout.opponents import Opponent
from retrorig.store.logs import Row
from retrorig.store.run import Run

_MOST_EPISODES = 24
_FEWEST_EPISODES = 4
_STEPS = 30_000
_TRIAL_STEPS = 2_500  # A player that never presses fire may never be done.
_WORKERS = 4


def make_baselines(
    run: Run, config: Config | None = None, *, constant: bool = False, trust_code: bool = False
) -> None:
    """Play at random, and with `constant` each single action too, unless that has been done.

    Without the ROM or the run's code, the report and the status do without. A `config` is that of
    training, which has already run the code of the run and of its opponents.
    """
    kept = read_baselines(run)
    episodes = _affordable_episodes(run)
    is_ample = kept.get("format_version") == BASELINES_VERSION
    is_ample = is_ample and 2 * kept["random"]["episodes"] > episodes
    found = dict(kept) if is_ample else {}
    lately = _states_of_recent_training(run)
    missing = {"random", *["constant"] * constant} - found.keys()
    if lately - found.get(IN_TRAINING, {}).get("states", {}).keys():
        missing.add(IN_TRAINING)
    if not (episodes and missing):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            is_trusted = trust_code or bool(config)
            config = config or run.config(trust_code)
            task = _Task(
                run, config, _spread(evaluated_states(config), episodes), episodes, is_trusted
            )
            if "random" in missing:
                found["random"] = task.score(None)
            if "constant" in missing:
                found["constant"] = task.best_constant()
            if IN_TRAINING in missing:
                found[IN_TRAINING] = _Task(run, config, sorted(lately), episodes, is_trusted).score(
                    None
                )
        found["format_version"] = BASELINES_VERSION
        write_bytes(run.baselines, json.dumps(found).encode())
    except (RetrorigError, OSError) as error:
        warnings.warn(f"There is no score of random play to compare with. {error}", stacklevel=1)


def _affordable_episodes(run: Run) -> int:
    """Return how many episodes to play: few if they are long, and none if none has ever ended."""
    lengths = [row["steps"] for row in run.rows("episodes") if row["ending"] != "cut"]
    lengths += [
        row["mean_steps"] for row in run.rows("evaluations") for _ in range(row["episodes"])
    ]
    if not lengths:
        return 0
    most = min(_MOST_EPISODES, len(lengths), int(_STEPS / statistics.fmean(lengths)))
    return max(_FEWEST_EPISODES, most)


def _states_of_recent_training(run: Run) -> set[str]:
    """Return those that a run's score is of, if it has no evaluation and that would play others."""
    settings = run.settings()
    if not settings.get("eval_states") or settings.get("self_play") or settings.get("against"):
        return set()
    if any(row.get("source") != "eval" or row.get("as_trained") for row in run.rows("evaluations")):
        return set()
    played = (row["state"] for row in run.rows("episodes") if row["ending"] != "cut")
    return set(deque(played, settings.get("recent_episodes", 20)))


class _Task:
    """Some states, with a run's own opponents and rules."""

    def __init__(
        self, run: Run, config: Config, states: Sequence[str], episodes: int, trust_code: bool
    ) -> None:
        self._agent = TrainedAgent(config.replace(states=list(map(run.own_state, states))))
        self._seeds = episode_seeds(config.seed, max(1, episodes // len(states)))
        self._win_return = config.matchmaking.win_return
        kept = ((name, run.opponents / name) for name in config.league.against)
        references = [path if path.exists() else name for name, path in kept]
        others = open_opponents(references, config, trust_code)
        self._against: list[Opponent] = [one.as_opponent(name) for name, one in others.items()]

    def _player(
        self, agent: TrainedAgent, pool: WorkerPool, seeds: Sequence[int]
    ) -> Callable[[Policy | None], Results]:
        epsilon = agent.config.eval_epsilon
        return partial(
            play_episodes,
            pool,
            states=agent.states,
            seeds=seeds,
            epsilon=epsilon,
            against=self._against,
        )

    def _open_pool(self, agent: TrainedAgent) -> WorkerPool:
        return agent.open_pool(min(agent.config.workers, _WORKERS), None, self._against)

    def score(self, policy: Policy | None, seeds: int | None = None) -> Row:
        with self._open_pool(self._agent) as pool:
            results = self._player(self._agent, pool, self._seeds[:seeds])(policy)
        return summarise(results, self._win_return)

    def best_constant(self) -> Row:
        """Try each action on two short episodes of one state. The best then plays the real task."""
        config = self._agent.config
        limit = min(config.env.max_episode_steps or _TRIAL_STEPS, _TRIAL_STEPS)
        brief = config.replace(states=config.states[:1], max_episode_steps=limit)
        with self._open_pool(agent := replace(self._agent, config=brief)) as pool:
            play = self._player(agent, pool, self._seeds[:2])
            best, tried = best_action(pool, play, self._win_return, lambda _: None)
            named = {"action": action_name(pool, best)}
        is_slow = summarise(tried)["mean_steps"] >= _TRIAL_STEPS
        return self.score(ConstantPolicy(best), 1 if is_slow else None) | named


def _spread(names: Sequence[str], most: int) -> list[str]:
    count = min(len(names), most)
    return [names[n * len(names) // count] for n in range(count)]
