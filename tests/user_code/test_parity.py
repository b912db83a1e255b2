"""The same wrappers and scenarios on stock stable-retro and in a pool, step by step."""

import json
from functools import partial
from pathlib import Path

import gymnasium.wrappers as stock_wrappers
import numpy as np
import pytest
import stable_retro
import styles
from stable_retro.examples.discretizer import Discretizer

from retrorig import EnvSpec, WorkerPool
from retrorig.games.catalog import store

AIRSTRIKER, BOXING = "Airstriker-Genesis-v0", "Boxing-Atari2600-v0"
TUTORIAL = partial(Discretizer, combos=[["LEFT"], ["RIGHT"], ["B"], ["LEFT", "RIGHT", "START"]])
LIMIT = partial(stock_wrappers.TimeLimit, max_episode_steps=70)


LUA = "n = 0\nfunction pay() n = n + 1; return data.lives + n end\nfunction stop() return n > 9 end"
BY_LUA = {"scripts": ["s.lua"], "reward": {"script": "lua:pay"}, "done": {"script": "lua:stop"}}
BY_VARIABLES = {
    "crop": [16, 8, 200, 160],
    "reward": {"variables": {"score": {"reward": 2}}, "time": {"penalty": 0.125}},
    "done": {"variables": {"score": {"op": "greater-than", "reference": 0}}},
}
SKIP = partial(stock_wrappers.MaxAndSkipObservation, skip=8)
STACKS = {
    "tutorial": (AIRSTRIKER, None, [TUTORIAL, styles.deepmind, LIMIT]),
    "gymnasium": (BOXING, None, [styles.gymnasiums, LIMIT]),
    "one class": (AIRSTRIKER, None, [styles.WholeProject]),
    "meddling": (AIRSTRIKER, None, [styles.Meddles, styles.ReadsRam, styles.Restarts, LIMIT]),
    "lua": (AIRSTRIKER, BY_LUA, [styles.ButtonCombos]),
    "variables": (AIRSTRIKER, BY_VARIABLES, [TUTORIAL, SKIP]),
}


def channels_first(obs):
    return obs.transpose(2, 0, 1) if obs.shape[-1] <= 3 else obs


@pytest.mark.parametrize(("game", "scenario", "wrappers"), STACKS.values(), ids=STACKS)
def test_a_pool_gives_what_stable_retro_gives(game, scenario, wrappers):
    stable_retro.data.add_custom_integration(str(store()))
    Path("s.lua").write_text(LUA)
    Path("s.json").write_text(json.dumps(scenario))
    named = {"scenario": str(Path("s.json").absolute())} if scenario else {}
    every = stable_retro.data.Integrations.ALL
    stock = stable_retro.make(game, render_mode=None, inttype=every, **named)
    for wrapper in wrappers:
        stock = wrapper(stock)
    spec = EnvSpec(game=game, raw=True, wrappers=wrappers, **named)
    with stock, WorkerPool(spec, 1) as pool:
        assert pool.action_space == stock.action_space
        stock.action_space.seed(0)
        np.testing.assert_array_equal(pool.reset()[0], channels_first(stock.reset()[0]))
        endings = 0
        for _ in range(150):
            pool.send([action := stock.action_space.sample()])
            obs, reward, terminated, truncated, info = stock.step(action)
            step = pool.receive()
            assert step.reward[0] == pytest.approx(reward)
            assert (step.terminated[0], step.truncated[0]) == (terminated, truncated)
            assert info.items() <= step.info[0].items()
            if terminated or truncated:
                np.testing.assert_array_equal(step.final_obs[0], channels_first(obs))
                obs, endings = stock.reset()[0], endings + 1
            np.testing.assert_array_equal(step.obs[0], channels_first(obs))
    stable_retro.data.Integrations.clear_custom_paths()
    assert endings
