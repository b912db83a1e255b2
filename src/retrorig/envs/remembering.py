"""Starting a trained agent's wrappers from what they had gathered in training."""

from functools import partial, update_wrapper
from typing import TYPE_CHECKING, Any

import gymnasium

from retrorig.envs.backends.gym import GymBackend
from retrorig.envs.memory import WrapperMemory, knowledge_in, wrappers_around
from retrorig.envs.pipeline import PipelineWrapper

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


def with_memory(spec: "EnvSpec", saved: bytes) -> "EnvSpec":
    """Add a last wrapper that holds the memory, which so goes wherever the spec does."""
    if not (knowledge := knowledge_in(saved)):
        return spec
    # A run that is trained on this spec stores the function's name, and has its own memory.
    last = update_wrapper(partial(remind, knowledge=knowledge), remind)
    return spec.replace(wrappers=[*spec.wrappers, last])


def remind(env: gymnasium.Env, knowledge: bytes = b"") -> gymnasium.Env:
    """Give a memory to the user's wrappers and reward in an environment, and return that."""
    if not knowledge:
        return env
    base: Any = env.unwrapped
    layers = list(wrappers_around(base, env))
    owners: list[object] = [
        one for one in layers if not type(one).__module__.startswith("retrorig.")
    ]
    if isinstance(base.backend, GymBackend):
        owners += wrappers_around(base.backend.env.unwrapped, base.backend.env)
    rewards = (one.pipeline.own_reward for one in layers if isinstance(one, PipelineWrapper))
    owners += [reward.function for reward in rewards if reward]
    base.reset()  # Wrappers that remember a game expect to find one.
    WrapperMemory(owners).restore(knowledge)
    return env
