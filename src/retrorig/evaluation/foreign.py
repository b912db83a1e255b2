"""An agent that was trained elsewhere, as a policy of ours."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from retrorig.envs.actions import ActionMap
from retrorig.errors import InputError
from retrorig.interfaces import Policy
from retrorig.observations import Shapes, as_parts, as_public
from retrorig.records import PolicyInput, PolicyOutput, PolicyState
from retrorig.user_code import code_name


class ForeignPolicy(Policy):
    """This policy asks a function of one observation, or a model with SB3's `predict`."""

    def __init__(self, agent: Any, file: Path | None = None) -> None:
        """`file` is the one that a model was read from."""
        self.file = file
        self.batched = callable(getattr(agent, "predict", None))
        if not (self.batched or callable(agent)):
            raise InputError(
                f"{agent!r:.80} is no agent. Give a run, a function from an observation to an "
                "action, or a Stable-Baselines3 model."
            )
        self._agent = agent
        self.name = code_name(agent).rpartition(".")[2].rpartition(":")[2]
        self.name = file.name.removesuffix(".zip") if file else self.name.strip("<>")

    @property
    def own_pool(self) -> Any:
        """Return the pool of ours that a model is still attached to, if any."""
        env = getattr(self._agent, "env", None) if self.batched else None
        return getattr(getattr(env, "unwrapped", None), "pool", None)

    def fit(self, shapes: Shapes, actions: ActionMap) -> None:
        self._actions = actions
        space = getattr(self._agent, "observation_space", None)
        if not (self.batched and isinstance(space, spaces.Space)):
            return
        seen = (
            {k: s.shape for k, s in space.items()}
            if isinstance(space, spaces.Dict)
            else space.shape
        )
        acts = getattr(self._agent, "action_space", actions.space)
        if seen != as_public(shapes) or acts != actions.space:
            raise InputError(
                f"The model takes observations of {seen} and gives {acts}, and this environment "
                f"has {as_public(shapes)} and {actions.space}. Give the spec, or the settings "
                "and wrappers, that it was trained with."
            )

    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput:
        hidden = policy_state.hidden
        if self.batched:
            # A recurrent model's state is a tuple of (layers, workers, units).
            state = None if hidden is None else tuple(hidden.transpose(1, 2, 0, 3))
            obs = self._normalised(as_public(inputs.obs))
            chosen, state = self._agent.predict(
                obs, state=state, episode_start=inputs.first, deterministic=True
            )
            hidden = None if state is None else np.stack(state).transpose(2, 0, 1, 3)
        else:
            if inputs.first.all() and callable(reset := getattr(self._agent, "reset", None)):
                reset()
            chosen = [self._agent(as_public(inputs[n].obs)) for n in range(len(inputs.first))]
        numbers = [self._actions.number(action) for action in chosen]
        return PolicyOutput(np.array(numbers), None, PolicyState(hidden))

    def act_alone(self, obs: Any, first: bool, state: PolicyState) -> tuple[Any, PolicyState]:
        """Return the action for a batch of one, as its environment takes it, and the new state."""
        inputs = PolicyInput(as_parts(obs), np.array([first]), np.zeros(1, int), np.zeros(1))
        output = self.act(inputs, state)
        return self._actions.action(int(output.actions[0])), output.policy_state

    def _normalised(self, obs: Any) -> Any:
        """Apply the model's `VecNormalize`, which `predict` leaves to its caller."""
        normaliser = getattr(self._agent, "get_vec_normalize_env", lambda: None)()
        return obs if normaliser is None else normaliser.normalize_obs(obs)
