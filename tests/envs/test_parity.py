"""The fast path against stock RetroEnv.step and a plain, slow reference."""

import json
import subprocess
import sys
from collections import deque

import cv2
import numpy as np
import pytest
import stable_retro

from retrorig import EnvSpec, WorkerPool, make_env
from retrorig.games.catalog import find_game

# In grey levels of 255. The resize differs from an exact area average along sharp edges.
MEAN_TOLERANCE = 1.5
PIXEL_TOLERANCE = 96


def full_frame(screen):
    grey = cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (84, 84), interpolation=cv2.INTER_AREA)


def plain_step(env, buttons):
    total, screens = 0, []
    for _ in range(4):
        screen, reward, done, _, info = env.step(buttons)
        total += reward
        screens.append(screen)
        if done:
            break
    return full_frame(np.max(screens[2:] or screens[-1:], axis=0)), total, done, info


def compare(name, steps=10_000):
    """Plays both alike, to 200 steps past the first ending. The rewards, equal at every step."""
    game = find_game(name)
    for folder in game.folders:
        stable_retro.data.add_custom_integration(str(folder.parent))
    stock = stable_retro.make(
        game.retro_name, render_mode=None, use_restricted_actions=stable_retro.Actions.ALL
    )
    rng, rewards = np.random.default_rng(0), []
    spec = EnvSpec(game=name, as_fight=False, noop_max_frames=0, clip_rewards=False)
    with stock, WorkerPool(spec, 1) as pool:
        pool.reset()
        stack = deque([full_frame(stock.reset()[0])] * 4, maxlen=4)
        while len(rewards) < steps:
            action = rng.integers(pool.action_space.n)
            pool.send([action])
            pressed = pool.action_names[action].split("+")
            frame, reward, done, info = plain_step(stock, [b in pressed for b in stock.buttons])
            step = pool.receive()
            stack.append(frame)
            assert (step.reward[0], step.terminated[0], step.truncated[0]) == (reward, done, False)
            assert info.items() <= step.info[0].items()
            error = np.abs((step.final_obs[0] if done else step.obs[0]) - np.array(stack, int))
            assert error.mean() <= MEAN_TOLERANCE
            assert error.max() <= PIXEL_TOLERANCE
            rewards.append(reward)
            if done:
                steps = min(steps, len(rewards) + 200)
                stack.extend([full_frame(stock.reset()[0])] * 4)
    stable_retro.data.Integrations.clear_custom_paths()
    return rewards


@pytest.mark.parametrize("game", ["Airstriker-Genesis", "Boxing-Atari2600"])
def test_a_whole_episode_and_the_start_of_the_next_match_stock(game):
    rewards = compare(game)
    assert len(rewards) < 10_000
    assert np.count_nonzero(rewards) > 5


def test_rewards_that_are_not_differences_match_stock(integration):
    variables = {"lives": {"reward": 0.5, "measurement": "absolute"}, "score": {"reward": 1.0}}
    rules = {"reward": {"variables": variables, "time": {"penalty": 0.25}}}
    (integration / "scenario.json").write_text(json.dumps(rules))
    assert len(set(compare(str(integration), steps=500))) > 2


@pytest.mark.parametrize(("game", "loads"), [("Breakout", 1), ("Berzerk", 3)])
def test_ale_plays_each_seed_as_its_own_reset_would_without_loading_the_rom_again(game, loads):
    """Berzerk draws from the generator while it loads, so it has to be loaded."""

    def played(fast):
        seen, loaded = [], []
        with make_env(EnvSpec(game=f"ALE/{game}-v5", fast_frames=fast)) as env:
            ale_env = env.unwrapped.backend.env.unwrapped
            load, rng = ale_env.load_game, np.random.default_rng(0)
            ale_env.load_game = lambda: loaded.append(load())
            for seed in (1, 2, 1):
                steps = [env.reset(seed=seed), *map(env.step, rng.integers(4, size=60))]
                seen += [(obs.tobytes(), *rest) for obs, *rest in steps]
        return seen, len(loaded)

    assert played(fast=True) == (played(fast=False)[0], loads)


def test_ales_workers_print_no_banner():
    command = ["eval", "random", "--game", "ALE/Breakout-v5", "--episodes", "2"]
    done = subprocess.run(
        [sys.executable, "-m", "retrorig", *command], capture_output=True, text=True, check=True
    )
    assert "Arcade Learning Environment" not in done.stdout + done.stderr
