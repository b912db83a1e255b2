"""A trained policy for the user's own loop, and the user's own policy for ours."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from retrorig.agents.exploration import EpsilonGreedy
from retrorig.config.env import EnvSpec
from retrorig.errors import InputError
from retrorig.evaluation.foreign import ForeignPolicy
from retrorig.evaluation.trained import TrainedAgent, open_without_game
from retrorig.observations import DTYPES
from retrorig.records import PolicyInput, PolicyState
from retrorig.store.run import Run


class TrainedPolicy:
    """A trained policy gives an action for an observation, or an array for a pool's batch."""

    def __init__(
        self, agent: TrainedAgent, epsilon: float, seed: int, trust_code: bool = False
    ) -> None:
        assert agent.policy and agent.run and not isinstance(agent.policy, ForeignPolicy)
        self.agent = agent
        self.run = agent.run
        self.trust_code = trust_code
        self._network = agent.policy.network
        self._policy = EpsilonGreedy(agent.policy, epsilon, self._network.actions)
        self._rng = np.random.default_rng(seed)
        self.states = list(agent.config.states)
        self.last_value: float | None = None
        self.reset()

    @property
    def spec(self) -> EnvSpec:
        return self.agent.as_trained(self.run.config(self.trust_code).env)

    def reset(self) -> None:
        """Forget the episodes under way."""
        self._policy_state = PolicyState()
        self._actions: np.ndarray | None = None

    def act(self, obs: Any, reward: Any = 0.0, first: Any = False) -> Any:
        """Choose actions. `reward` is the last step's, and `first` marks where episodes begin.

        Only a recurrent policy needs those two.
        """
        parts, single = self._batch(obs)
        count = len(next(iter(parts.values())))
        reward, first = (_numbers(v, n, count) for n, v in (("reward", reward), ("first", first)))
        if self._actions is None or len(self._actions) != count:
            self._policy_state = PolicyState()
            self._actions = np.zeros(count, int)
            first = True
        starts = np.broadcast_to(np.asarray(first, bool), count).copy()
        inputs = PolicyInput(parts, starts, self._actions * ~starts, np.asarray(reward) * ~starts)
        output = self._policy.act(inputs, replace(self._policy_state, rngs=[self._rng] * count))
        self._policy_state = output.policy_state
        self._actions = output.actions
        if output.values is not None:
            self.last_value = round(float(output.values[0]), 3)
        return int(self._actions[0]) if single else self._actions.copy()

    __call__ = act

    def _batch(self, obs: Any) -> tuple[dict[str, np.ndarray], bool]:
        shapes = self._network.shapes
        named = obs if isinstance(obs, dict) else {next(iter(shapes)): obs}
        parts = {name: _numbers(part, "obs") for name, part in named.items()}
        for single in (True, False):
            if {name: part.shape[not single :] for name, part in parts.items()} == shapes:
                return {
                    name: _cast(part[None] if single else part, name)
                    for name, part in parts.items()
                }, single
        raise InputError(
            f"The policy takes observations of {shapes}, or batches of them, and got "
            f"{ {name: part.shape for name, part in parts.items()} }. Play on policy.spec."
        )


def _cast(part: np.ndarray, name: str) -> np.ndarray:
    """Return a copy in the type that the network takes. Bytes that were scaled are refused."""
    with np.errstate(invalid="ignore"):
        cast: np.ndarray = part.astype(DTYPES[name])
    if cast.dtype == np.uint8 != part.dtype:
        black_and_white = part.dtype.kind == "f" and part.max() == 1
        if black_and_white or not np.array_equal(cast, part):
            raise InputError(
                f"The policy takes {name} as whole numbers from 0 to 255, and got {part.dtype} "
                f"from {part.min():g} to {part.max():g}. Give the observation as the environment "
                "does: the network scales it itself."
            )
    return cast


def _numbers(value: Any, name: str, count: int | None = None) -> np.ndarray:
    """Return a value as an array. With a `count`, it must be one number or that many."""
    with suppress(TypeError, ValueError):
        if (array := np.asarray(value)).dtype.kind in "biuf":
            return array if count is None else np.broadcast_to(array, count)
    wanted = "an array of numbers" if count is None else f"one number, or a list of {count}"
    raise InputError(f"{name} should be {wanted}, not {value!r:.80}.")


def load_policy(
    run: str | os.PathLike[str],
    checkpoint: str = "latest",
    *,
    epsilon: float = 0.0,
    seed: int = 0,
    device: str = "auto",
    trust_code: bool = False,
) -> TrainedPolicy:
    """Return a run's agent. It needs no ROM, and only its own network or `spec` needs trust."""
    settings = {"device": device, "eval_epsilon": epsilon, "seed": seed}
    agent = open_without_game(Run.of_agent(os.fspath(run)), str(checkpoint), settings, trust_code)
    return TrainedPolicy(agent, epsilon, seed, trust_code)
