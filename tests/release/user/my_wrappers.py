"""A user's own wrappers."""

import gymnasium
import numpy as np


class Floats(gymnasium.ObservationWrapper):
    """This wrapper scales pictures to floats from 0 to 1."""

    def __init__(self, env):
        super().__init__(env)
        shape = env.observation_space.shape
        self.observation_space = gymnasium.spaces.Box(0, 1, shape, np.float32)

    def observation(self, observation):
        return observation.astype(np.float32) / 255


class Doubled(gymnasium.RewardWrapper):
    """This wrapper doubles every reward."""

    def reward(self, reward):
        return 2 * reward
