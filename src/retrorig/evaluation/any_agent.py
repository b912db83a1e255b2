"""Taking an agent in any of the forms that users give one."""

import os
from dataclasses import replace
from typing import Any

from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.evaluation.foreign import ForeignPolicy
from retrorig.evaluation.models import fitting_settings
from retrorig.evaluation.policy import TrainedPolicy
from retrorig.evaluation.trained import TrainedAgent, open_agent
from retrorig.roster.choosing import for_evaluation


def is_reference(agent: Any) -> bool:
    return isinstance(agent, str | os.PathLike)


def any_agent(
    agent: Any,
    checkpoint: str | None,
    settings: dict[str, Any],
    trust_code: bool,
    spec: EnvSpec | None = None,
) -> TrainedAgent:
    """Open a run, a loaded policy, or an agent from elsewhere.

    A model that is attached to a pool of ours plays that pool's game, and any other plays `spec`.
    """
    if is_reference(agent):
        name = "latest" if checkpoint is None else str(checkpoint)
        return open_agent(agent, name, settings, trust_code)
    if checkpoint is not None:
        raise InputError(
            "checkpoint chooses among a run's weights, and this agent has its own. Give the run "
            "itself, or give the checkpoint to load_policy."
        )
    if isinstance(agent, TrainedPolicy):
        agent.run.config(trust_code or agent.trust_code)  # Its wrappers have not been run yet.
        config = for_evaluation(agent.agent.config.replace(**settings), settings)
        return replace(agent.agent, config=config)
    policy = ForeignPolicy(agent)
    known = {"eval_epsilon": 0, **({} if policy.batched else {"workers": 1})}
    if pool := policy.own_pool:
        states = {state.name: state.reference for state in pool.upcoming}
        known |= pool.spec.given() | {"states": list(states.values())}
    elif spec:
        known |= spec.given()
    config = Config.merged(known, settings)
    config = config.replace(**fitting_settings(agent, config, settings))
    return TrainedAgent(for_evaluation(config, settings), policy)
