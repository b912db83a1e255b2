"""Other runs' agents as opponents."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.envs.resolve import resolve
from retrorig.envs.versus import check_same_controls, check_two_sided, controls, versus_states
from retrorig.files import free_name
from retrorig.records import RANDOM
from retrorig.runs import Run
from retrorig.training.agent import Agent, open_agent
from retrorig.training.checkpoint import save_network
from retrorig.training.rivals import Rival


def fighter_config(run: Run) -> Config:
    """The check refuses any run that names code, so there is nothing to trust."""
    config = run.config(trust_code=True)
    check_two_sided(config.env, str(run.path))
    return config


def open_fighter(run: Run, checkpoint: Path, device: str) -> Agent:
    fighter_config(run)
    return open_agent(run.path, str(checkpoint.absolute()), {"device": device})


def with_first_guests_controls(config: Config, references: Sequence[str]) -> Config:
    for reference in references:
        if reference != RANDOM:
            guest = fighter_config(Run.with_checkpoint(reference)[0])
            return config.with_defaults(controls(guest.env))
    return config


def open_guests(references: Sequence[str], host: EnvSpec, device: str) -> dict[str, Agent]:
    """By name. A reference is a run, one of its checkpoint files, or random."""
    guests: dict[str, Agent] = {}
    for reference in dict.fromkeys(references):
        if reference == RANDOM:
            guests[RANDOM] = Agent(Config())
            continue
        run, checkpoint = Run.with_checkpoint(reference)
        agent = open_fighter(run, checkpoint, device)
        check_same_controls(host, agent.config.env, "This agent", reference)
        name = run.path.resolve().name
        if checkpoint != run.checkpoint_path("latest"):
            name += f"@{agent.trained_steps}"
        if name.startswith("snapshot-"):
            name = f"guest-{name}"
        guests[free_name(name, {RANDOM, *guests})] = agent
    return guests


def challenge(
    agent: Agent, references: Sequence[str], stated: Mapping[str, Any]
) -> tuple[Agent, list[Rival]]:
    """The agent on two-player states and on either side, unless `stated`; and its rivals."""
    config = with_first_guests_controls(agent.config, references)
    check_two_sided(config.env)
    spec, plan = resolve(config.env)
    guests = open_guests(references, spec, config.device)
    named = config.states if "states" in stated else config.league.versus_states
    found = versus_states(plan, named)
    states = named or [str(state.path) for state in found]
    config = config.replace(states=states, side=stated.get("side", "either"))
    return replace(agent, config=config), [guest.as_rival(name) for name, guest in guests.items()]


def keep_guests(run: Run, guests: Mapping[str, Agent]) -> None:
    """Each becomes a small run inside this one, which then stands alone."""
    for name, guest in guests.items():
        if guest.network:
            copy = Run(run.guests / name)
            save_network(copy.checkpoint_path("latest"), guest.network, guest.trained_steps)
            copy.write_config(Config(env=guest.config.env, learner=guest.config.learner))
