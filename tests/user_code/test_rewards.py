"""Reward functions, scenarios, and what a fighter's info says."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import styles
from support import DOJO

import retrorig
from retrorig import EnvSpec, InputError, make_env
from retrorig.games.catalog import STOCK

INPUTS = Path(__file__).with_name("failing")


def episode(spec, state=None, act=lambda env: env.action_space.sample()):
    """Each step's reward and info."""
    with make_env(spec, state) as env:
        env.action_space.seed(0)
        steps = [(0, env.reset(seed=0)[1])]
        while "result" not in steps[-1][1]:
            _, reward, _, _, info = env.step(act(env))
            steps.append((reward, info))
    return list(zip(*steps[1:], strict=True))


def test_a_function_gives_the_reward_unclipped_and_the_game_keeps_its_return():
    spec = EnvSpec(game="Airstriker-Genesis", reward=styles.points, max_episode_steps=400)
    rewards, infos = episode(spec)
    result = infos[-1]["result"]
    assert sum(rewards) == result["trained_return"] == result["return"] / 2 > 0


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_fighters_variables_are_from_the_agents_side(side):
    rng = np.random.default_rng(1)
    spec = EnvSpec(side=side, reward=styles.damage, observation="features")
    rewards, infos = episode(spec, "versus", lambda env: rng.integers(25))
    result, won = infos[-1]["result"], sum(info["round_won"] for info in infos)
    assert (won, result["won"]) == (result["rounds_won"], infos[-1]["match_won"]) == (2, True)
    assert sum(info["match_over"] for info in infos) == 1
    assert sum(rewards) - 1000 * won == pytest.approx(result["damage_dealt"], abs=won)
    hurt = next(info for info in infos if info["opponent_health"] < info["agent_health"])
    assert hurt["health"] == hurt["agent_health" if side == "left" else "opponent_health"]


@pytest.mark.parametrize(
    ("reward", "cause"),
    [
        ("styles:misspelt", r"styles\.py, line.*The variables are.*Did you mean score"),
        ("styles:forgets_to_return", "returned None"),
        ("styles:fifty_steps", r"reward\(before, after\)"),
    ],
)
def test_a_faulty_function_is_named(cli, reward, cause):
    with pytest.raises(InputError, match=cause):
        retrorig.train(game="Airstriker-Genesis", reward=reward, workers=1, out="r")
    assert not Path("r").exists()


@pytest.mark.parametrize("named", [True, False])
def test_a_fighter_obeys_a_scenario_that_is_named_or_put_in_its_folder(named):
    target = Path("stand.json" if named else "states/Dojo-Genesis/scenario.json")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(INPUTS / "stand.json", target)
    spec = EnvSpec(frame_skip=1, **{"scenario": "stand.json"} if named else {})
    rewards, infos = episode(spec, "level8", lambda env: 0)
    assert list(rewards) == [info["x"] for info in infos]
    assert [info["health"] < 170 for info in infos] == [False] * (len(infos) - 1) + [True]


def test_a_scenario_is_found_by_a_relative_path():
    shutil.copy(INPUTS / "double.json", ".")
    spec = EnvSpec(game="Airstriker-Genesis", scenario="./double.json")
    last = episode(spec)[1][-1]
    assert (last["result"]["return"], last["lives"]) == (2 * last["score"], 2)
    assert last["score"] > 0


def test_files_in_a_games_folder_replace_the_stock_ones_one_by_one():
    spec = EnvSpec(
        game="Boxing-Atari2600", as_fight=False, scenario="scenario", max_episode_steps=10
    )
    stock = episode(spec)
    (folder := Path("states/Boxing-Atari2600")).mkdir(parents=True)
    shutil.copy(STOCK / "stable/Boxing-Atari2600-v0/scenario.json", folder)
    assert episode(spec) == stock
    (folder / "scenario.json").unlink()
    shutil.copy(INPUTS / "one-per-frame.lua", folder / "script.lua")
    assert episode(spec)[1][-1]["result"]["return"] == 40


def plain_game(**files):
    (folder := Path("Plain-Genesis")).mkdir()
    for name in ("rom.md", "level8.state"):
        shutil.copy(DOJO / name, folder)
    for name, source in ({"data": "data.json"} | files).items():
        shutil.copy(INPUTS / source, folder / f"{name}{Path(source).suffix}")
    return "eval", "random", "--game", f"./{folder}", "--states", "level8", "--episodes", 1


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"scenario": "lua.json", "pay": "broken.lua"}, ["pay.lua:1"]),
        ({"scenario": "lua.json"}, ["scenario.json", "pay.lua"]),
        ({"scenario": "health.json", "data": "data-bad-type.json"}, ["data.json", "health", ">i2"]),
    ],
)
def test_a_fault_in_a_file_is_not_blamed_on_the_state(cli, files, said):
    printed = cli(*plain_game(**files), status=2)
    assert all(words in printed for words in said)
    assert "level8" not in printed


def test_an_address_may_be_hexadecimal(cli):
    command = plain_game(scenario="health.json", data="data-hex-string.json")
    assert json.loads(cli(*command, "--max-episode-steps", 150, "--json"))["mean_return"] < 0


def test_a_script_that_writes_ram_is_recorded_and_verifies(cli):
    command = plain_game(scenario="lua.json", pay="heal.lua")
    figures = json.loads(cli(*command, "--max-episode-steps", 200, "--record", "--json"))
    verified = json.loads(cli("replay", "verify", *figures["replays"], "--json"))
    assert verified["frames"] >= 800
    assert verified["variables"]["health"] == 100


def test_any_game_can_be_observed_and_learned_by_its_ram():
    with make_env(EnvSpec(game="Boxing-Atari2600", observation="ram")) as env:
        env.reset()
        assert np.array_equal(env.step(1)[0], env.unwrapped.get_ram())
        assert env.observation_space.shape == (128,)
    brief = {"workers": 1, "steps": 30, "learning_starts": 10, "batch_size": 4, "hidden_units": 8}
    run = retrorig.train(observation="ram", **brief).path
    assert retrorig.load_policy(run).act(np.zeros(65536, np.uint8)) in range(25)
