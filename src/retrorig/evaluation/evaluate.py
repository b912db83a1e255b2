"""Evaluating any agent: `retrorig.evaluate`, which is also what `retrorig eval` runs."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.errors import InputError, checked_count
from retrorig.evaluation.any_agent import any_agent
from retrorig.evaluation.constant import CONSTANT, ConstantPolicy, action_name, best_action
from retrorig.evaluation.episodes import episode_seeds, play_episodes
from retrorig.evaluation.opponents import challenge
from retrorig.evaluation.summary import MOST_EPISODES, summarise
from retrorig.evaluation.trained import TrainedAgent
from retrorig.files import replacing
from retrorig.interfaces import Policy
from retrorig.pool.isolated import run_isolated
from retrorig.records import RANDOM
from retrorig.rollout.opponents import Opponent
from retrorig.roster.choosing import for_trivial_player
from retrorig.store.outputs import MP4, checked_output
from retrorig.store.run import Run


def evaluate(
    run: Any,
    spec: EnvSpec | None = None,
    *,
    episodes: int = 10,
    checkpoint: str | None = None,
    epsilon: float | None = None,
    against: Any = (),
    record: bool | str | Path | None = False,
    video: bool = False,
    trust_code: bool = False,
    _say: Callable[[str], object] = lambda _: None,
    **settings: Any,
) -> dict[str, Any]:
    """The figures of seeded episodes of a run, "random", "constant", a function or a model."""
    episodes = checked_count(episodes, "episodes", 1, MOST_EPISODES)
    if not isinstance(spec, EnvSpec | None):
        raise InputError(f"spec should be a retrorig.EnvSpec, not {spec!r:.80}.")
    if not isinstance(record, bool | str | os.PathLike | None):
        raise InputError(f"record should be True or the path of a folder, not {record!r:.80}.")
    stated = Config.merged(spec.given() if spec else {}, settings).given()
    stated |= {} if epsilon is None else {"eval_epsilon": epsilon}
    constant = isinstance(run, str) and run == CONSTANT
    if constant:
        run = RANDOM
        stated.setdefault("eval_epsilon", 0)
    if run == RANDOM and checkpoint in (None, "latest") and not against:
        agent = TrainedAgent(for_trivial_player(Config(**stated), stated))
    else:
        agent = any_agent(run, checkpoint, stated, trust_code)
    opponents: list[Opponent] = []
    if against := list(against) if isinstance(against, list | tuple) else [against]:
        agent, opponents = challenge(agent, against, stated, trust_code)
    config, states = agent.config, agent.states
    seeds = episode_seeds(config.seed, episodes)
    folder = agent.run.replays if agent.run else Path("replays")
    folder = Path(record) if isinstance(record, str | os.PathLike) else folder
    workers = min(config.workers, len(seeds) * len(states) * max(1, len(opponents)))
    play = partial(
        play_episodes, states=states, seeds=seeds, epsilon=config.eval_epsilon, against=opponents
    )
    policy: Policy | None = agent.policy
    results = None
    named = {}
    win_return = config.matchmaking.win_return
    if constant:
        with agent.open_pool(workers, None, opponents) as pool:
            best, results = best_action(pool, partial(play, pool), win_return, _say)
            named = {"action": action_name(pool, best)}
        policy = ConstantPolicy(best)
    if not results or record or video:
        with agent.open_pool(workers, folder if record or video else None, opponents) as pool:
            results = play(pool, policy)
    summary = summarise(results, win_return=win_return) | named
    _log(agent, opponents, summary)
    replays = [one["replay"] for played in results.values() for one in played if "replay" in one]
    return summary | {"replays": replays} | ({"videos": _filmed(replays)} if video else {})


def _log(agent: TrainedAgent, opponents: Sequence[Opponent], summary: dict[str, Any]) -> None:
    """Add an evaluation to a run's log, unless the checkpoint was some other run's."""
    run, file = agent.run, agent.checkpoint
    if run and file and file.parent.resolve() == run.checkpoints.resolve():
        row = {"step": agent.steps, "source": "eval"}
        row |= {"as_trained": True} if _as_trained(run, agent, opponents) else {}
        with suppress(OSError):  # The run may be somebody else's, and not ours to write in.
            run.append("evaluations", row | summary)


def _as_trained(run: Run, agent: TrainedAgent, opponents: Sequence[Opponent]) -> bool:
    """Tell whether the run's own task was played, so that a report may take it as the score."""
    stored = run.settings()
    own = run.config(trust_code=True).flat()
    played = agent.config.flat()
    against = stored.get("against", ())
    states = stored.get("eval_states") or stored.get("versus_states" if against else "states", ())
    return (
        all(own[name] == played[name] for name in (*EnvSpec.leaves(), "eval_epsilon", "win_return"))
        and set(states) == {state.name for state in agent.states}
        and set(against) == {opponent.name for opponent in opponents}
    )


def _filmed(replays: Sequence[str]) -> list[str]:
    """Other games than Retro's are recorded as videos already."""
    from retrorig.replays.playback import open_playback
    from retrorig.replays.video import Look, write_video

    for replay in (Path(name) for name in replays if name.endswith(".bk2")):
        with replacing(checked_output(replay.with_suffix(".mp4"), MP4)) as scratch:
            run_isolated(partial(write_video, open_playback(replay), scratch, Look()), replay)
    return [str(Path(name).with_suffix(".mp4")) for name in replays]
