"""Fixed opponents: other runs' agents, and random play."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.config.matchups import CHOOSERS, MatchupConfig
from retrorig.config.resolve import side_against_agents
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.evaluation.any_agent import any_agent, is_reference
from retrorig.evaluation.foreign import ForeignPolicy
from retrorig.evaluation.models import is_model_file
from retrorig.evaluation.trained import TrainedAgent, open_agent, open_model
from retrorig.files import free_name, write_bytes
from retrorig.records import RANDOM
from retrorig.rollout.opponents import Opponent
from retrorig.roster.choosing import made_and_chosen
from retrorig.store.run import Run, Trust
from retrorig.tasks.facts import game_facts, retro_game
from retrorig.tasks.own_copy import with_own_copy
from retrorig.tasks.versus import (
    check_same_controls,
    check_two_sided,
    controls,
    versus_states,
)


def open_fighter(run: Run, checkpoint: Path, device: str, trust_code: Trust) -> TrainedAgent:
    check_two_sided(run.config(trust_code).env, str(run.given_path))
    return open_agent(run, str(checkpoint.absolute()), {"device": device}, trust_code)


def first_opponents_controls(references: Sequence[Any]) -> dict[str, Any]:
    """The settings that an agent has to share with these. None of their code is imported."""
    for name in (name for name in references if is_reference(name) and name != RANDOM):
        if is_model_file(name):
            continue
        run = Run.with_checkpoint(name)[0]
        check_two_sided(spec := run.config(trust_code=True).env, str(run.given_path))
        return controls(spec)
    return {}


def open_opponents(
    references: Sequence[Any], host: Config, trust_code: bool = False
) -> dict[str, TrainedAgent]:
    """By name: runs, their checkpoint files, models' files, random, or agents from elsewhere.

    Code that the `host` runs anyway needs no more trust.
    """
    opponents: dict[str, TrainedAgent] = {}
    for reference in {str(r) if is_reference(r) else id(r): r for r in references}.values():
        if reference == RANDOM:
            opponents[RANDOM] = TrainedAgent(Config())
            continue
        if is_model_file(reference):
            agent = open_model(reference, {}, trust_code, host.env)
            check_two_sided(agent.config.env, str(reference))
            name = agent.name
        elif is_reference(reference):
            run, checkpoint = Run.with_checkpoint(reference)
            agent = open_fighter(run, checkpoint, host.device, trust_code or host.code_names())
            name = run.path.resolve().name
            if checkpoint != run.checkpoint_path("latest"):
                name += f"@{agent.steps}"
        else:
            agent = any_agent(reference, None, {}, trust_code, host.env)
            name = agent.name
        check_same_controls(host.env, agent.config.env, "This agent", name)
        if name.startswith(("snapshot-", "exploiter-")):
            name = f"guest-{name}"
        opponents[free_name(name, {RANDOM, *opponents})] = agent
    return opponents


def challenge(
    agent: TrainedAgent, references: Sequence[Any], stated: Mapping[str, Any], trust_code: bool
) -> tuple[TrainedAgent, list[Opponent]]:
    """The agent on two-player states and on either side, unless `stated`; and its opponents."""
    config = Config.merged(first_opponents_controls(references), agent.config.given())
    check_two_sided(config.env)
    others = open_opponents(references, config, trust_code)
    if "workers" not in stated and not all(one.plays_batches for one in others.values()):
        config = config.replace(workers=1)
    side = stated.get("side") or side_against_agents(config.env, game_facts(config.env))
    named: Sequence[str] = config.states if "states" in stated else config.league.versus_states
    wanted = MatchupConfig(**{name: stated[name] for name in CHOOSERS if name in stated})
    if any(dict(wanted).values()) and "states" not in stated:
        side = stated.get("side", "left")
        named = _duels(config, wanted, side)
    agent = replace(agent, config=config.replace(side=side))
    found = versus_states(agent.game, named)
    states = named or [str(state.path) for state in found]
    opponents = [one.as_opponent(name) for name, one in others.items()]
    return replace(agent, config=agent.config.replace(states=states), faces_player=True), opponents


def _duels(config: Config, wanted: MatchupConfig, side: str) -> list[str]:
    """Return the two-player states on which the agent, on that side, is the wanted character."""
    if wanted.difficulty:
        raise InputError("difficulty is the CPU's, and against an agent there is none. Drop it.")
    if side == "either" and wanted.character != (wanted.opponent or ("all",)):
        raise InputError(
            "With side = either, the agent would play its opponent's character too. Against an "
            "agent, choose left or right."
        )
    return made_and_chosen(retro_game(config.env), wanted, side=side, humans=2)


def keep_opponents(run: Run, opponents: Mapping[str, TrainedAgent]) -> None:
    """Copy each into this run, which then stands alone, as a small run or as a model's file."""
    from retrorig.agents.stored import save_policy  # Random play does not wait for PyTorch.

    for name, agent in opponents.items():
        if isinstance(agent.policy, ForeignPolicy):
            if agent.policy.file:
                write_bytes(run.opponents / name, agent.policy.file.read_bytes())
        elif agent.policy:
            copy = Run(run.opponents / name)
            save_policy(copy.checkpoint_path("latest"), agent.policy, agent.steps)
            copy.write_config(with_own_copy(copy, agent.config.for_playing()))
