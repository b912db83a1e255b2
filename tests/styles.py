"""Wrappers, rewards and networks in the styles that users write. Workers import this too."""

import collections
import random

import gymnasium as gym
import numpy as np


def fifty_steps(env):
    return gym.wrappers.TimeLimit(env, 50)


class OnePerStep(gym.RewardWrapper):
    def reward(self, reward):
        return 1.0


class ThreeActions(gym.ActionWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = gym.spaces.Discrete(3)

    def action(self, index):
        return (1, 2, 5)[index]


class ButtonCombos(gym.ActionWrapper):
    def __init__(self, env):
        super().__init__(env)
        pad = env.unwrapped.buttons
        self.rows = [np.isin(pad, held) for held in (["LEFT"], ["RIGHT"], ["LEFT", "B"])]
        self.action_space = gym.spaces.Discrete(len(self.rows))

    def action(self, index):
        return self.rows[index]


class ReadsRam(gym.Wrapper):
    def step(self, action):
        outcome = self.env.step(action)
        outcome[4]["first_byte"] = int(self.unwrapped.get_ram()[0])
        outcome[4]["ram_sum"] = int(self.unwrapped.get_ram().sum())
        return outcome


class FloatPixels(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(0, 1, env.observation_space.shape, np.float32)

    def observation(self, obs):
        return obs.astype(np.float32) / 255


def deepmind(env):
    from stable_baselines3.common import atari_wrappers as sb3

    return sb3.ClipRewardEnv(sb3.WarpFrame(sb3.MaxAndSkipEnv(env, 4)))


def gymnasiums(env):
    env = gym.wrappers.GrayscaleObservation(gym.wrappers.MaxAndSkipObservation(env, 3))
    env = gym.wrappers.FrameStackObservation(gym.wrappers.ResizeObservation(env, (40, 48)), 2)
    return gym.wrappers.NormalizeReward(FloatPixels(env))


class WholeProject(gym.Wrapper):
    """As Street Fighter projects have it: its own skip, stack, reward and ending, in one class."""

    def __init__(self, env):
        super().__init__(env)
        self.frames = collections.deque(maxlen=9)
        self.observation_space = gym.spaces.Box(0, 255, (112, 160, 3), np.uint8)

    def picture(self):
        return np.stack([self.frames[3 * n + 2][:, :, n] for n in range(3)], axis=-1)

    def reset(self, **kwargs):
        obs, info = self.env.reset(**kwargs)
        self.frames.extend([obs[::2, ::2]] * 9)
        self.score = self.steps = 0
        return self.picture(), info

    def step(self, action):
        for _ in range(6):
            obs, _, _, _, info = self.env.step(action)
            self.frames.append(obs[::2, ::2])
        gain, self.score, self.steps = info["score"] - self.score, info["score"], self.steps + 1
        return self.picture(), 0.001 * gain - 0.5, self.steps == 40, False, info


class Meddles(gym.Wrapper):
    """Writes RAM, and runs frames of its own."""

    def reset(self, **kwargs):
        answer = self.env.reset(**kwargs)
        self.unwrapped.data.set_value("lives", 7)
        return answer

    def step(self, action):
        game = self.unwrapped
        game.em.step()
        game.data.set_value("score", game.data.lookup_value("score") + 1)
        *rest, info = self.env.step(action)
        return *rest, info | {"seen": (game.statename, game.players, game.data.lookup_all())}


class Restarts(gym.Wrapper):
    """Resets by itself on every 20th step, and hides that."""

    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps % 20:
            return self.env.step(action)
        self.unwrapped.load_state("Level1")
        obs, info = self.env.reset()
        return obs, -1.0, False, False, info


class Hesitates(gym.Wrapper):
    """Repeats a step at random, and remembers the episode so far."""

    def reset(self, **kwargs):
        self.steps = 0
        return self.env.reset(**kwargs)

    def step(self, action):
        for _ in range(random.choice([1, 2])):
            obs, reward, terminated, truncated, info = self.env.step(action)
        self.steps += 1
        return obs, reward + self.steps / 100, terminated or self.steps == 17, truncated, info


class NeverEnds(gym.Wrapper):
    def step(self, action):
        obs, reward, _, _, info = self.env.step(action)
        return obs, reward, False, False, info


class Waits(gym.Wrapper):
    def step(self, action):
        while True:
            self.env.step(action)


class OldStep(gym.Wrapper):
    def step(self, action):
        obs, reward, done, info = self.env.step(action)
        return obs, reward, done, info


class OldReset(gym.Wrapper):
    def reset(self):
        return self.env.reset()[0]


def damage(before, after):
    return before["opponent_health"] - after["opponent_health"] + 1000 * after["round_won"]


def points(before, after):
    return (after["score"] - before["score"]) / 2


def misspelt(before, after):
    return after["scor"]


def forgets_to_return(before, after):
    after["score"]


def torso(shape):
    from torch import nn

    layers = nn.Conv2d(shape[0], 4, 8, 8), nn.BatchNorm2d(4), nn.Dropout(0.1), nn.Flatten()
    return nn.Sequential(*layers)


def unflattened(shape):
    return torso(shape)[:1]
