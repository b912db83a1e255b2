import json
from contextlib import closing

import numpy as np
import pytest
import styles
from pettingzoo.test import parallel_api_test

import retrorig
from retrorig import EnvSpec, InputError

OWN_CODE = {"wrappers": [styles.FloatPixels], "reward": styles.damage}


def test_a_fight_passes_the_api_test():
    with closing(retrorig.make_parallel_env(EnvSpec(episode="round"), "versus")) as env:
        parallel_api_test(env, num_cycles=400)


@pytest.mark.parametrize("settings", [{"grey": False}, {"observation": "both"}, OWN_CODE])
def test_each_side_gets_what_a_lone_agent_on_that_side_would(settings, cli):
    spec, pairs = EnvSpec(episode="round", size=42, **settings), []
    rng = np.random.default_rng(0)
    with closing(retrorig.make_parallel_env(spec, "versus", record="kept")) as env:
        steps = [env.reset(seed=4)]
        while env.agents:
            pairs.append(rng.integers(25, size=2).tolist())
            steps.append(env.step(dict(zip(env.agents, pairs[-1], strict=True))))
    results = {side: info["result"] for side, info in steps[-1][-1].items()}
    (replay,) = {result.pop("replay") for result in results.values()}
    assert json.loads(cli("replay", "verify", replay, "--json"))["first_difference"] is None
    assert {result["won"] for result in results.values()} == {True, False}

    for side, order in (("left", 1), ("right", -1)):
        with retrorig.make_env(spec.replace(side=side), "versus") as alone:
            wanted = [alone.reset(seed=4), *(alone.step(pair[::order]) for pair in pairs)]
        result = wanted[-1][-1]["result"]
        assert results[side] == pytest.approx(result)
        results[side].update(result)
        for step, (obs, *rest) in zip(steps, wanted, strict=True):
            np.testing.assert_equal(step[0][side], obs)
            assert [part[side] for part in step[1:-1]] == pytest.approx(rest[:-1])
            assert step[-1][side] == rest[-1]


def test_what_has_no_two_players_is_refused():
    with pytest.raises(InputError, match="no two sides"):
        retrorig.make_parallel_env(EnvSpec(game="Airstriker-Genesis"), "Level1")
    with closing(retrorig.make_parallel_env(EnvSpec(), "level1")) as env:
        with pytest.raises(InputError, match="two human players"):
            env.reset()
        env.reset(options={"state": "versus"})
        with pytest.raises(InputError, match="one action each"):
            env.step({"left": 0})
