"""Train through a wrapper that was written for stable-retro. From this folder, the same is:

retrorig train --game Airstriker-Genesis --wrappers own_wrapper:OneLife
"""

import gymnasium
import numpy as np

import retrorig


class OneLife(gymnasium.Wrapper):
    """Four combinations of buttons, and an episode that ends with the first life."""

    def __init__(self, env):
        super().__init__(env)
        combinations = (["LEFT"], ["RIGHT"], ["B"], [])
        self.pads = [np.isin(env.unwrapped.buttons, held) for held in combinations]
        self.action_space = gymnasium.spaces.Discrete(len(self.pads))

    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(self.pads[action])
        died = self.unwrapped.data.lookup_value("lives") < 3
        return obs, reward - died, terminated or died, truncated, info


if __name__ == "__main__":
    run = retrorig.train(game="Airstriker-Genesis", wrappers=[OneLife], steps=20_000)
    figures = retrorig.evaluate(run.path, wrappers=[OneLife], episodes=4)
    print("The game's return:", figures["mean_return"], "in", figures["mean_steps"], "steps")
