"""A run's task does not change behind it, and an exported agent takes its task along."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
from safetensors.numpy import save_file
from support import DOJO, rows

import retrorig
from retrorig.store.agent_file import AgentNotes

BRIEF = {"workers": 1, "steps": 1, "buffer_size": 999, "max_episode_steps": 40}
PAYS = "dofile('rules/rate.lua')\nfunction pay() return rate end"


def score(agent, **settings):
    return retrorig.evaluate(agent, episodes=1, epsilon=1, **settings)["mean_return"]


def write_scenario(path, rate):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"reward": {"script": "lua:pay"}, "scripts": ["pay.lua"]}))
    path.with_name("pay.lua").write_text(PAYS)
    path.with_name("rate.lua").write_text(f"rate = {rate}")


def test_later_files_of_the_game_change_new_runs_and_not_a_stored_one():
    done = retrorig.train(BRIEF | {"max_episode_steps": 150}, states="level8", out="r")
    assert (before := score(done.path)) != 0
    write_scenario(Path("states/Dojo-Genesis/scenario.json"), 1)
    profile = (DOJO.parent / "street-fighter-layout.toml").read_text()
    profile = profile.replace('"special1", "special2", "special3",', "")
    Path("states/Dojo-Genesis/profile.toml").write_text(profile.replace("= 176", "= 999"))
    assert score("random", max_episode_steps=40) == 40 * 6
    assert score(done.path) == before
    retrorig.resume(done, steps=150)
    retrorig.train("r/config.toml", out="again")
    assert score("again") == before
    assert abs(rows("r/episodes.jsonl")[0]["return"]) < 6


def test_an_exported_agent_carries_its_game_and_no_path(cli, integration, tmp_path, empty_home):
    write_scenario(scenario := tmp_path / "rules" / "scenario.json", 2)
    (integration / "profile.toml").write_text(f"env.frame_skip = 3\nenv.scenario = '{scenario}'")
    retrorig.train(BRIEF, game=integration, out="r")
    scenario.with_name("rate.lua").write_text("rate = 5")
    assert score("r") == 40 * 3 * 2
    cli("export", "r", "--out", "mine.safetensors")
    notes = AgentNotes.read(Path("mine.safetensors"))
    assert str(tmp_path).encode() not in b"".join([notes.config, *notes.game_files.values()])
    for folder in ("r", integration, scenario.parent):
        shutil.rmtree(folder)
    assert score("mine.safetensors") == 40 * 3 * 2
    shutil.rmtree(empty_home)  # Somebody else has the same ROM under another name.
    assert score("mine.safetensors") == 40 * 3 * 2


def test_a_profile_in_a_strangers_run_brings_no_code_in():
    retrorig.train(BRIEF, out="r")
    profile = Path("r/game/Dojo-Genesis/profile.toml")
    profile.write_text(profile.read_text().replace("[env]", "[env]\nreward = 'nowhere:pay'"))
    assert tomllib.loads(profile.read_text())["env"]["reward"]
    assert retrorig.evaluate("r", episodes=1)["mean_trained_return"] is None


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x"])
def test_an_agent_files_names_stay_inside_its_folder(name):
    save_file({}, "bad", AgentNotes(b"", {}, {name: b""}, None).metadata())
    with pytest.raises(retrorig.InputError, match="damaged"):
        retrorig.load_policy("bad")


def test_deeply_nested_notes_are_refused():
    save_file({}, "bad", {"agent": "[" * 10**6, "notes": ""})
    with pytest.raises(retrorig.InputError, match="damaged"):
        retrorig.load_policy("bad")
