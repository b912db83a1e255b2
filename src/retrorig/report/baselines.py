"""For a run's report: what random play and the best single action score on its task."""

import json
import warnings
from functools import partial
from typing import Any

from retrorig.errors import RetrorigError
from retrorig.evaluation.constant import ConstantPolicy, action_name, best_action
from retrorig.evaluation.episodes import episode_seeds, play_episodes
from retrorig.evaluation.summary import summarise
from retrorig.evaluation.trained import TrainedAgent
from retrorig.files import write_bytes
from retrorig.report.results import BASELINES_VERSION
from retrorig.store.run import Run, Trust

_EPISODES = 20
_MOST_STATES = 10
_MOST_STEPS = 2_500  # A player that never presses fire may never be done.


def make_baselines(run: Run, trust_code: Trust = False) -> None:
    """They are played once, and kept. Without the ROM, the report does without."""
    try:
        if not run.baselines.exists():
            with warnings.catch_warnings(action="ignore"):
                found = _played(run, trust_code)
            write_bytes(run.baselines, json.dumps(found).encode())
    except (RetrorigError, OSError) as error:
        warnings.warn(f"The report lacks the trivial players. {error}", stacklevel=1)


def _played(run: Run, trust_code: Trust) -> dict[str, Any]:
    """Each action gets two episodes, on the first state. The best then plays as random does."""
    config = run.config(trust_code)
    names = config.eval_states or config.states
    states = [run.own_state(name) for name in names[:: max(1, len(names) // _MOST_STATES)]]
    limit = min(config.env.max_episode_steps or _MOST_STEPS, _MOST_STEPS)
    agent = TrainedAgent(config.replace(states=states, max_episode_steps=limit))
    seeds = episode_seeds(config.seed, max(1, _EPISODES // len(agent.states)))
    win_return = config.matchmaking.win_return
    with agent.open_pool(min(config.workers, 4)) as pool:
        play = partial(play_episodes, pool, epsilon=0)
        trial = partial(play, states=agent.states[:1], seeds=seeds[:2])
        best = best_action(pool, trial, win_return, lambda _: None)[0]
        players = {"random": None, "constant": ConstantPolicy(best)}
        found = {n: summarise(play(p, agent.states, seeds), win_return) for n, p in players.items()}
        found["constant"]["action"] = action_name(pool, best)
    return {"format_version": BASELINES_VERSION} | found
