"""Fixed opponents: other runs' agents, and random play."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.checkpoints.file import save_policy
from retrorig.config.run import Config
from retrorig.envs.versus import check_same_controls, check_two_sided, controls, versus_states
from retrorig.evaluation.trained import TrainedAgent, open_agent
from retrorig.files import free_name
from retrorig.records import RANDOM
from retrorig.rollout.opponents import Opponent
from retrorig.runs import Run


def _fighter_config(run: Run) -> Config:
    """The check refuses any run that names code, so there is nothing to trust."""
    config = run.config(trust_code=True)
    check_two_sided(config.env, str(run.path))
    return config


def open_fighter(run: Run, checkpoint: Path, device: str) -> TrainedAgent:
    _fighter_config(run)
    return open_agent(run.path, str(checkpoint.absolute()), {"device": device})


def first_opponents_controls(references: Sequence[str]) -> dict[str, Any]:
    """The settings that an agent has to share with these."""
    runs = (Run.with_checkpoint(name)[0] for name in references if name != RANDOM)
    return next((controls(_fighter_config(run).env) for run in runs), {})


def open_opponents(references: Sequence[str], host: Config) -> dict[str, TrainedAgent]:
    """By name. A reference is a run, one of its checkpoint files, or random."""
    opponents: dict[str, TrainedAgent] = {}
    for reference in dict.fromkeys(references):
        if reference == RANDOM:
            opponents[RANDOM] = TrainedAgent(Config())
            continue
        run, checkpoint = Run.with_checkpoint(reference)
        agent = open_fighter(run, checkpoint, host.device)
        check_same_controls(host.env, agent.config.env, "This agent", reference)
        name = run.path.resolve().name
        if checkpoint != run.checkpoint_path("latest"):
            name += f"@{agent.steps}"
        if name.startswith("snapshot-"):
            name = f"guest-{name}"
        opponents[free_name(name, {RANDOM, *opponents})] = agent
    return opponents


def challenge(
    agent: TrainedAgent, references: Sequence[str], stated: Mapping[str, Any]
) -> tuple[TrainedAgent, list[Opponent]]:
    """The agent on two-player states and on either side, unless `stated`; and its opponents."""
    config = agent.config.with_defaults(first_opponents_controls(references))
    check_two_sided(config.env)
    agent = replace(agent, config=config.replace(side=stated.get("side", "either")))
    opponents = [one.as_opponent(name) for name, one in open_opponents(references, config).items()]
    named = config.states if "states" in stated else config.league.versus_states
    found = versus_states(agent.game, named)
    states = named or [str(state.path) for state in found]
    return replace(agent, config=agent.config.replace(states=states)), opponents


def keep_opponents(run: Run, opponents: Mapping[str, TrainedAgent]) -> None:
    """Each becomes a small run inside this one, which then stands alone."""
    for name, agent in opponents.items():
        if agent.policy:
            copy = Run(run.opponents / name)
            save_policy(copy.checkpoint_path("latest"), agent.policy, agent.steps)
            copy.write_config(Config(env=agent.config.env, learner=agent.config.learner))
