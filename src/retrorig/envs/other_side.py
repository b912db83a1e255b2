"""What the second human player of a fight sees and earns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from retrorig.envs.episodes import Reset, Transition
from retrorig.envs.fight_machine import FightMachine
from retrorig.envs.pictures import Preprocessor, channels_first, stamp
from retrorig.records import FEATURES, PIXELS, REWARD, Parts, Shapes, as_parts

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


class View:
    """The frame and the last reward that a lone agent with these settings would get there."""

    def __init__(self, machine: FightMachine, spec: "EnvSpec") -> None:
        self._machine, self._spec = machine, spec
        self.shapes: Shapes = {}
        if spec.fight.observation != "features":
            self._preprocess = Preprocessor(machine.render().shape, spec)
            self.shapes[PIXELS] = channels_first(np.empty(self._preprocess.shape)).shape
        if spec.fight.observation != "pixels":
            self.shapes[FEATURES] = machine.features_shape
        self.seen: Parts = {}
        self.episode_return = self._earned = 0.0

    def look(self, screen: np.ndarray | None, first: bool, rng: np.random.Generator) -> None:
        machine, spec, seen = self._machine, self._spec, {}
        player = 1 - machine.player
        if PIXELS in self.shapes:
            picture = self._preprocess(machine.render() if screen is None else screen)
            if FEATURES not in self.shapes:
                stamp(picture, machine.identity(player))
            seen[PIXELS] = channels_first(picture)
        if FEATURES in self.shapes:
            seen[FEATURES] = machine.features(player)
        if spec.blank_probability and rng.random() < spec.blank_probability:
            seen = {name: np.zeros_like(part) for name, part in seen.items()}
        before, self._earned = self._earned, machine.scores[player].earned(spec.fight)
        reward = 0.0 if first else self._earned - before
        self.episode_return = 0.0 if first else self.episode_return + reward
        self.seen = seen | {REWARD: np.array([np.sign(reward) if spec.clip_rewards else reward])}


class OtherSide(gymnasium.Wrapper):
    """Keeps a view for each kind of opponent current, while two humans play."""

    def __init__(self, env: gymnasium.Env, machine: FightMachine, views: Sequence[View]) -> None:
        super().__init__(env)
        self._machine, self._views = machine, views

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        self._look(obs, first=True)
        return obs, info

    def step(self, action: Any) -> Transition:
        transition = self.env.step(action)
        self._look(transition[0], first=False)
        return transition

    def _look(self, obs: Any, first: bool) -> None:
        for view in self._views if len(self._machine.scores) == 2 else ():
            view.look(as_parts(obs).get(PIXELS), first, self.np_random)
