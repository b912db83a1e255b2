"""What `ram search --save` writes loses nothing, and means what was asked for."""

import json

import numpy as np
import pytest

from retrorig import EnvSpec, InputError, make_env, search_ram
from retrorig.games.catalog import find_game
from retrorig.games.consoles import CONSOLES
from retrorig.games.editing import add_variable
from retrorig.games.roms import atari_roms
from retrorig.games.search import alike, by_place, candidates, steadiest, types_of
from retrorig.tasks.facts import resolved
from retrorig.tasks.own_copy import game_files

SPARE = {"address": 0xFFF000, "type": "|u1"}
HEALTH = {"address": 0xFF8042, "type": ">i2"}


def play(steps, poke=None, **settings):
    """Stand still. Return the rewards, and whether the episode ended."""
    with make_env(EnvSpec(**settings), "level8" if "game" not in settings else None) as env:
        env.reset(seed=0)
        for name, value in (poke or {}).items():
            env.unwrapped.data.set_value(name, value)
        rewards = []
        ended = False
        while len(rewards) < steps and not ended:
            _, reward, ended, *_ = env.step(0)
            rewards.append(reward)
    return rewards, ended


def test_a_variable_is_replaced_only_with_force_and_then_kept_beside(cli, integration):
    before = (integration / "data.json").read_text()
    search = ("ram", "search", "--game", integration, "--at", "Level1", 3, "--pick", 1)
    assert "--force" in cli(*search, "--save", "score", status=2)
    assert (integration / "data.json").read_text() == before
    cli(*search, "--save", "score", "--force")
    assert json.loads((integration / "data.json").read_text()) != json.loads(before)
    assert json.loads((integration / "data.bak").read_text()) == json.loads(before)
    cli(*search, "--save", "score")  # The same again replaces nothing.


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        ({"reward": {"variables": {"new": {"reward": 9}}}}, "the reward for new"),
        ({"reward": {"script": "lua:pay"}}, "the script for the reward"),
        ({"done": {"variables": {"new": {"op": "zero"}}}}, "the ending by new"),
    ],
)
def test_a_refusal_for_the_scenario_writes_no_file(integration, scenario, cause):
    (integration / "scenario.json").write_text(json.dumps(scenario))
    before = {path: path.read_bytes() for path in integration.iterdir()}
    with pytest.raises(InputError, match=cause):
        add_variable(find_game(str(integration)), "new", SPARE, 1, 7)
    assert {path: path.read_bytes() for path in integration.iterdir()} == before


@pytest.mark.parametrize(
    ("poke", "ends"),
    [({"new": 7}, True), ({"a": 1}, False), ({"a": 1, "b": 1}, True), ({}, False)],
)
def test_an_ending_stands_beside_conditions_that_must_all_hold(integration, poke, ends):
    game = find_game(str(integration))
    for offset, name in enumerate("ab", 1):
        add_variable(game, name, SPARE | {"address": SPARE["address"] + offset}, None, None)
    both = {name: {"op": "equal", "reference": 1} for name in "ab"}
    (integration / "scenario.json").write_text(
        json.dumps({"done": {"condition": "all", "variables": both}})
    )
    add_variable(game, "new", SPARE, None, 7)
    assert play(2, poke, game=integration)[1] == ends


def test_an_ending_for_a_fighter_leaves_its_reward_and_its_ladder_alone(empty_home, tmp_path):
    fight, plain = play(80)[0], play(80, as_fight=False)[0]
    assert min(fight) < 0 and fight != plain
    add_variable(find_game("Dojo-Genesis"), "hp", HEALTH, None, 1)
    assert (play(80)[0], play(80, as_fight=False)[0]) == (fight, plain)
    assert play(2, {"hp": 1})[1]
    assert not play(2, {"enemy_rounds_won": 2}, episode="ladder")[1]
    for name, data in game_files(resolved(EnvSpec()))[0].items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    assert play(80, integration=tmp_path / "Dojo-Genesis")[0] == fight


def test_a_fighters_reward_is_replaced_only_with_force_and_by_nothing_copied(empty_home):
    with pytest.raises(InputError, match="profile"):
        add_variable(find_game("Dojo-Genesis"), "hp", HEALTH, 2, None)
    lost = sum(play(80, as_fight=False, clip_rewards=False, frame_skip=6)[0])
    add_variable(find_game("Dojo-Genesis"), "hp", HEALTH, 1e-3, None, force=True)
    assert lost < -1 < -0.177 < sum(play(80)[0]) < 0


@pytest.mark.parametrize(
    ("moments", "shown", "widest", "kind"),
    [
        (["09 00 00 00 30", "09 00 00 02 40"], [30, 240], True, ">d4"),
        (["09 09 00 00 30", "09 09 00 02 40"], [30, 240], True, ">d3"),
        (["09 00 00 00 03", "09 00 00 00 02", "09 01 00 00 02"], [3, 2, None], True, ">u3"),
        (["09 09 09 00 B0", "09 09 09 00 05", "09 09 09 FF FF"], [176, 5, None], True, ">i2"),
        (["09 09 09 07 03", "09 09 09 07 04"], [None, "rose"], True, "|u1"),
        (["09 00 00 00 03", "09 00 00 00 02"], [3, 2], False, "|u1"),
    ],
)
def test_the_widest_type_that_does_not_jump_is_saved(moments, shown, widest, kind):
    console = CONSOLES["Genesis"]
    rams = [{0: np.frombuffer(bytes.fromhex(moment), np.uint8)} for moment in moments]
    (place,) = by_place(candidates(rams[:2], shown[:2], types_of(console)), rams[:2])
    readings = alike(place, console)
    values = np.array([[one.read(ram) for one in readings] for ram in rams])
    assert steadiest(readings, values, widest).type == kind


def test_the_manuals_galaxian_score_passes_10000(cli, empty_home):
    game = "Galaxian-Atari2600"
    cli("integrate", next(rom for rom in atari_roms() if rom.stem == "galaxian"), "--name", game)
    cli("eval", "random", "--game", game, "--episodes", 1, "--max-episode-steps", 330, "--out", ".")
    clues = [(184, 30), (552, 60), (1288, 240)]
    saved = search_ram(clues, replay="Start-000000.bk2", save="score", reward=1)["saved"]
    with make_env(EnvSpec(game=game, clip_rewards=False)) as env:
        env.reset(seed=0)
        least = saved["address"] + int(saved["type"][2]) - 1
        env.unwrapped.data.memory.assign(least - 1, ">u2", 0x9990)
        rewards = [env.step(step % 18)[1] for step in range(200)]
        assert env.unwrapped.data.lookup_value("score") > 10_000
    assert min(rewards) == 0
