"""Recordings that stock stable-retro made by record_movie end where its live game did."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import stable_retro
from cartridges import COUNT_ADDRESS, game_folder, snes_counter
from support import DOJO

import retrorig
from retrorig.replays.playback import open_playback


def recorded(folder, state, pads, after_reset):
    """Write live.bk2, and return the live game's last RAM and variables."""
    stable_retro.data.add_custom_integration(str(folder.parent))
    every = stable_retro.data.Integrations.ALL
    with stable_retro.make(folder.name, state, inttype=every, render_mode=None) as env:
        if after_reset:
            env.reset()
        env.record_movie("live.bk2")
        if not after_reset:
            env.reset()
        info = [env.step(pad)[4] for pad in pads][-1]
        env.stop_record()
        stable_retro.data.Integrations.clear_custom_paths()
        return zlib.crc32(env.get_ram()), info


@pytest.mark.parametrize(
    ("first_is_down", "after_reset", "flag"),
    [(True, True, False), (True, True, True), (False, True, True), (True, False, False)],
)
def test_the_resets_frame_is_put_back_where_it_is_missing(first_is_down, after_reset, flag, cli):
    pads = np.random.default_rng(0).random((200, 12)) < 0.3
    pads[:, 2:4] = False  # They would pause.
    pads[0] = np.arange(12) == 7 if first_is_down else False
    ram, info = recorded(DOJO, "level1", pads, after_reset)
    found = json.loads(cli("replay", "verify", "live.bk2", "--json", *["--after-reset"] * flag))
    assert (found["frames"], found["variables"]) == (201, info)
    frames = open_playback(Path("live.bk2"), None, flag).frames(lambda: None)
    assert [zlib.crc32(emulator.ram()) for _, emulator in frames][-1] == ram


def test_every_command_reads_a_recording_from_power_on_that_began_after_a_reset(cli):
    variables = {"info": {"count": {"address": COUNT_ADDRESS, "type": "|u1"}}}
    files = {"rom.sfc": snes_counter(), "data.json": variables, "scenario.json": {}}
    folder = game_folder("Tick-Snes", files)
    count = recorded(folder, stable_retro.State.NONE, np.zeros((40, 12)), True)[1]["count"]

    def run(*arguments):
        return json.loads(cli(*arguments, "--after-reset", "--game", folder, "--json"))

    assert run("replay", "verify", "live.bk2")["variables"] == {"count": count}
    assert json.loads(cli("replay", "info", "live.bk2", "--after-reset", "--json"))["frames"] == 41
    assert run("replay", "video", "live.bk2", "--out", "a.gif")["seconds"] == round(41 / 60.1, 2)
    assert (
        run("ram", "search", "--replay", "live.bk2", "--at", 5, count - 36, "--at", 41, count)[
            "count"
        ]
        == 1
    )
    for frame in (0, 41):
        run(
            "states", "capture", "--replay", "live.bk2", "--frame", frame, "--out", f"{frame}.state"
        )
        with retrorig.make_env(retrorig.EnvSpec(game=folder, raw=True), f"{frame}.state") as env:
            assert env.reset()[1]["count"] == count - 41 + frame + 1
    tiny = {"workers": 1, "hidden_units": 8, "buffer_size": 99, "demo_updates": 0, "frame_skip": 1}
    retrorig.train(game=folder, demos="live.bk2", after_reset=True, steps=1, out="run", **tiny)
    assert "after_reset = true" in Path("run/config.toml").read_text()
