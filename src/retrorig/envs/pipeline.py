"""The pipeline that turns a game's observation and reward into one player's."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces

from retrorig.envs.backends.base import Backend
from retrorig.envs.backends.fight import FightBackend
from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.pictures import Preprocessor, blanked, screen_key, shows_screen, stamp
from retrorig.errors import InputError, ScriptError, did_you_mean
from retrorig.fight.features import Stamps
from retrorig.user_code import Code, code_name, described, imported

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


class RewardFunction:
    """Calls the user's function on the agent's variables, or the opponent's, around a step."""

    def __init__(self, code: Code, backend: Backend, opponent: bool) -> None:
        self.function = imported(code)
        self._name = code_name(code)
        self._backend = backend
        self._opponent = opponent
        self._failure: type[Exception] = InputError  # Until it has worked once.

    def before_step(self) -> None:
        self._backend.begin_step()
        self._before = self._backend.variables(self._opponent)

    def after_step(self) -> float:
        after = self._backend.variables(self._opponent)
        try:
            # An environment may leave variables out of its first info.
            reward = self.function(after | self._before, after)
        except Exception as error:
            fix = "It is called as reward(before, after), with two dicts."
            if isinstance(error, KeyError):
                near = did_you_mean(str(error.args[:1]).strip("(',)"), after)
                fix = f"The variables are {', '.join(after) or 'none'}.{near}"
            raise self._failure(f"{self._name} failed with {described(error)}. {fix}") from None
        if not (hasattr(reward, "__float__") and math.isfinite(reward)):
            raise self._failure(f"{self._name} returned {reward!r:.80}. Return a finite number.")
        self._failure = ScriptError
        return float(reward)


class Pipeline:
    """Preprocesses, stamps and blanks a player's observations, and replaces and clips its rewards.

    `stamps` gives the rows that are stamped on each picture, and `flipped` says when to
    mirror it.
    """

    def __init__(
        self,
        spec: "EnvSpec",
        space: Any,
        stamps: Callable[[], Stamps] | None = None,
        own_reward: RewardFunction | None = None,
        flipped: Callable[[], bool] | None = None,
    ) -> None:
        self._flipped = flipped
        self._spec = spec
        self._stamps = stamps
        self.own_reward = own_reward
        self._key = key = screen_key(space)
        self._preprocess = None
        self.space: gymnasium.Space = space
        if shows_screen(space):
            self._preprocess = Preprocessor((space[key] if key else space).shape, spec)
            box = spaces.Box(0, 255, self._preprocess.shape, np.uint8)
            self.space = spaces.Dict({**space, key: box}) if key else box

    def before_step(self) -> None:
        if self.own_reward:
            self.own_reward.before_step()

    def observation(self, obs: Any, rng: np.random.Generator | None = None) -> Any:
        """Return the player's observation. Without `rng`, it is never blanked."""
        if self._preprocess:
            picture = self._preprocess(obs[self._key] if self._key else obs)
            if self._flipped and self._flipped():
                picture = picture[:, ::-1].copy()
            if self._stamps:
                stamp(picture, self._stamps())
            obs = {**obs, self._key: picture} if self._key else picture
        chance = self._spec.blank_probability
        return blanked(obs) if chance and rng and rng.random() < chance else obs

    def reward(self, reward: float) -> float:
        if self.own_reward:
            reward = self.own_reward.after_step()
        return float((reward > 0) - (reward < 0)) if self._spec.clip_rewards else reward


def player_pipeline(
    backend: Backend, spec: "EnvSpec", space: gymnasium.Space, opponent: bool = False
) -> Pipeline:
    """Make the pipeline of the agent, or of its opponent, for observations from `space`."""
    own_reward = RewardFunction(spec.reward, backend, opponent) if spec.reward else None
    if not isinstance(backend, FightBackend):
        return Pipeline(spec, space, None, own_reward)
    is_stamped = spec.observation == "pixels" or spec.fight.show_move  # Features lack the move.
    stamps = partial(backend.stamps, spec, opponent) if is_stamped else None
    flipped = partial(backend.faces_left, opponent) if spec.fight.mirror else None
    return Pipeline(spec, space, stamps, own_reward, flipped)


class PipelineWrapper(gymnasium.Wrapper):
    """Passes an environment's steps through a pipeline."""

    def __init__(self, env: gymnasium.Env, pipeline: Pipeline) -> None:
        super().__init__(env)
        self.pipeline = pipeline
        self.observation_space = pipeline.space
        self._base = env.unwrapped

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        return self.pipeline.observation(obs, self._base.np_random), info

    def step(self, action: Any) -> Transition:
        pipeline = self.pipeline
        pipeline.before_step()
        obs, reward, terminated, truncated, info = self.env.step(action)
        obs = pipeline.observation(obs, self._base.np_random)
        return obs, pipeline.reward(float(reward)), terminated, truncated, info
