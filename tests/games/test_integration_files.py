"""The data.json, scenario and Lua scripts that people write."""

import json

import pytest

from retrorig import EnvSpec, InputError, WorkerPool, make_env

SCORE = '{"info": {"score": {"address": 16712270, "type": ">u4"}, "lives": %s}}'
LIVES = '{"address": 16712282, "type": ">u2"}'
PAY = {"scripts": ["pay.lua"], "reward": {"script": "lua:pay"}}


def play(folder, **files):
    """Two steps' return, and whether they ended the episode."""
    for name, text in files.items():
        text = text if isinstance(text, str) else json.dumps(text)
        (folder / f"{name}.{'json' if name in ('data', 'scenario') else 'lua'}").write_text(text)
    with make_env(EnvSpec(game=folder, clip_rewards=False, noop_max_frames=0)) as env:
        env.reset()
        steps = [env.step(0) for _ in range(2)]
    return sum(step[1] for step in steps), steps[-1][2]


@pytest.mark.parametrize(
    ("lives", "pay", "condition"),
    [
        (LIVES, '"measurement": "absolute", "reward": 1', '"all"'),
        (
            '{"address": "0xFF025A", "type": " >U2"}',
            '"Measurement": "Absolute.", "reward": "1.0"',
            '"All"',
        ),
        (
            '{"address": 16712282.0, "type": ">u2",}',
            'measurement: "absolute", // Why.\n reward: 1e0',
            '" \uff41ll "',
        ),
    ],
)
def test_ordinary_respellings_give_the_same_result(integration, lives, pay, condition):
    ends = '"variables": {"lives": {"op": "equal", "reference": "3"}, "score": {"op": "nonzero"}}'
    reward = f'"reward": {{"variables": {{"lives": {{{pay}}}}}}}'
    scenario = f'{{{reward}, "done": {{"condition": {condition}, {ends}}}}}'
    assert play(integration, data=SCORE % lives, scenario="\ufeff" + scenario) == (24, False)


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("data", SCORE % '{"address": 1, "type": "i2"}', r"info\.lives\.type = 'i2'.*'>i2'"),
        ("data", SCORE % '{"address": NaN, "type": ">i2"}', r"info\.lives\.address"),
        ("data", SCORE % '{"adress": 1, "type": ">i2"}', "write 'address'"),
        ("data", SCORE % '{"address": 602, "type": ">u2"}', r"lives\.address = 602.*outside.*RAM"),
        ("data", SCORE % '{"address": 16777215, "type": ">u2"}', "outside the Genesis's RAM"),
        ("data", "```json\n{}\n```", "Mend this line: '```json'"),
        ("scenario", "", "is empty"),
        ("scenario", "[]", "should be an object"),
        ("scenario", '{"done": {}, "done": {"nodes": {}}}', "'done' is there twice"),
        ("scenario", '{"reward": {"variables": {"scor": {"reward": 1}}}}', "Did you mean score"),
        ("scenario", '{"reward": {"variables": {"score": {"reward": "n/a"}}}}', r"score\.reward"),
        (
            "scenario",
            '{"done": {"variables": {"lives": {"op": "less"}}}}',
            "Did you mean less-than",
        ),
        ("scenario", '{"done": {"variables": {"lives": {"reference": 1.5}}}}', "reference = 1.5"),
        ("scenario", '{"variables": {"score": {"reward": 1}}}', "cannot hold 'variables'"),
        ("scenario", '{"crop": [1, 2]}', r"crop\.2: is missing"),
        ("scenario", '{"actions": [[["JUMP"]]]}', "actions: .*JUMP"),
        ("scenario", '{"reward": {"script": "lua:pay"}}', "calls pay, which none of its scripts"),
        ("scenario", PAY, r"no file 'pay\.lua'"),
    ],
)
def test_a_fault_names_the_file_the_key_and_the_fix(integration, file, text, cause):
    with pytest.raises(InputError, match=rf"(?s){file}\.json.*{cause}"):
        play(integration, **{"scenario": "{}", file: text})


def test_an_unknown_key_that_changes_nothing_is_a_warning(integration):
    with pytest.warns(UserWarning, match=r"scenario\.json: the key 'author' is unknown"):
        assert (
            play(integration, scenario={"author": "me", "reward": {"time": {"reward": 1}}})[0] == 8
        )


@pytest.mark.parametrize("library", ["lib/two.lua", "./lib/two.lua", "{}/lib/two.lua"])
def test_a_script_loads_source_text_from_its_games_folder(integration, library):
    (integration / "lib").mkdir()
    (integration / "lib/two.lua").write_text("return load('return 2')()")
    pay = f"local two = dofile('{library.format(integration)}')\nfunction pay() return two end"
    assert play(integration, scenario=PAY, pay=pay)[0] == 16


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("dofile('../outside.lua')", "not a .lua text file within the game's folders"),
        ("assert(loadfile('{}/../outside.lua'))()", "within the game's folders"),
        ("dofile('link.lua')", "within the game's folders"),
        ("assert(load(string.dump(function() end), 'x', 'b'))", "wrong mode"),
        ("assert(loadstring(string.dump(function() end)))", "wrong mode"),
        (
            "assert(io or os or package or require or debug or jit, 'none is there')",
            "none is there",
        ),
        ("\nfunction pay( return 1 end", r"pay\.lua:2"),
    ],
)
def test_a_script_loads_nothing_else_and_its_fault_is_named(integration, script, cause):
    (outside := integration.with_name("outside.lua")).write_text("function pay() return 1 end")
    (integration / "link.lua").symlink_to(outside)
    with pytest.raises(InputError, match=cause):
        play(integration, scenario=PAY, pay=script.format(integration))
    with pytest.raises(InputError, match="within the game's folders"):
        play(integration, scenario=PAY | {"scripts": ["../outside.lua"]})


def test_a_script_that_fails_in_mid_episode_is_not_blamed_on_the_state(integration):
    (integration / "scenario.json").write_text(json.dumps(PAY))
    (integration / "pay.lua").write_text("n = 0\nfunction pay() n = n + 1; assert(n < 9) end")
    with pytest.raises(InputError, match=r"^A script of .*pay\.lua:2"):
        WorkerPool(EnvSpec(game=integration), 1)
