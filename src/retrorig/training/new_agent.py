"""Making the agent that will learn in an environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from retrorig.agents.agent import Agent
from retrorig.agents.algorithms import algorithm_of
from retrorig.agents.devices import pick_device, use_threads
from retrorig.agents.stored import read_policy
from retrorig.config.host import keep_freed_memory
from retrorig.config.run import Config
from retrorig.envs.stack import stacked_shapes
from retrorig.errors import InputError
from retrorig.pool.protocol import EnvInfo
from retrorig.records import Demo
from retrorig.store.run import Run


def make_agent(
    config: Config,
    env_info: EnvInfo,
    saved: dict[str, Any] | None,
    sampling: np.random.Generator,
    exploring: np.random.Generator,
    demos: Sequence[Demo],
) -> Agent:
    """Return a new agent, or one with the network of `init_from` unless a run is resumed."""
    use_threads(config.threads)
    keep_freed_memory()
    shapes = stacked_shapes(env_info.shapes, config.env.frame_stack)
    actions = len(env_info.action_names)
    device = pick_device(config.device)
    if not actions:
        raise InputError(
            f"Training needs Discrete actions, and these are {env_info.action_space}. Add a "
            "wrapper that numbers them, as a discretizer does; or set buttons = auto to get ours."
        )
    if actions > np.iinfo(np.int16).max:  # The buffer holds no larger number.
        raise InputError(f"{actions:,} actions are too many to learn. Name some as --actions.")
    algorithm = algorithm_of(config)
    wrapper_memory = b""
    if config.init_from and not saved:
        source = read_policy(Run.with_checkpoint(config.init_from)[1], config)[0]
        network = source.network
        wrapper_memory = source.wrapper_memory
        network.check_fit(shapes, actions)
    else:
        network = algorithm.network(
            shapes,
            actions,
            config.learner,
            config.seed,
            device,
            env_info.action_names,
            config.env.frame_stack,
        )
    explorer = algorithm.explorer(network, config, range(config.workers), exploring)
    agent = algorithm.agent(explorer, config, env_info.shapes, sampling, demos)
    agent.eval_policy.wrapper_memory = wrapper_memory
    return agent
