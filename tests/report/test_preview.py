import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import DOJO, SHARED, payload_of

from retrorig import EnvSpec, make_env
from retrorig.report.preview import pairs

COMMAND = ("preview", "--hardware", "cpu")


@pytest.fixture
def without_rom():
    """Dojo under another name, as a user would have a game whose ROM they lack."""
    ignored = shutil.ignore_patterns("rom.md", "*.state.json")
    return shutil.copytree(DOJO, Path("Bare-Genesis").absolute(), ignore=ignored)


def test_a_preview_is_what_the_environment_gives():
    spec = EnvSpec(size=(30, 50), crop=(0, 48, 256, 160), frame_stack=1)
    (pair,) = pairs(spec, ["right"])
    with make_env(spec, "right") as env:
        np.testing.assert_equal(
            [pair.seen["pixels"], pair.screen], [env.reset(seed=0)[0], env.render()]
        )


def test_a_preview_shows_moments_of_random_play(cli):
    spec = EnvSpec(game="Airstriker-Genesis", frame_stack=1)
    first, later = pairs(spec, [], after=[60, 0])
    assert (first.state, later.state) == ("Level1", "Level1, after 60 steps")
    with make_env(spec) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        seen = [env.step(env.action_space.sample())[0] for _ in range(60)]
    assert np.array_equal(later.seen["pixels"], seen[-1])
    cli(*COMMAND, "--states", "level8", "--max-episode-steps", 5, "--after", 3, 9)
    assert Image.open("preview.png").height > 800


def test_without_the_rom_a_state_draws_its_own_screen(without_rom):
    spec = EnvSpec(noop_max_frames=0, size=40)
    (real,), (still,) = (pairs(spec.replace(game=g), ["right"]) for g in (DOJO, without_rom))
    assert (real.screen != still.screen).any(-1).mean() < 0.1  # The round's banner has gone.
    assert np.array_equal(real.seen["pixels"][0, 0], still.seen["pixels"][0, 0])


def test_a_state_that_draws_nothing_is_never_a_success(cli, without_rom):
    payload = bytearray(payload_of(DOJO / "level1.state"))
    payload[0x22425:0x224A5] = bytes(0x80)  # Every colour is black, as in a fade.
    (without_rom / "dark.state").write_bytes(gzip.compress(payload))
    command = (*COMMAND, "--game", without_rom, "--states", "dark")
    assert "blank screen: dark" in cli(*command, status=2)
    assert not Path("preview.png").exists()
    found = json.loads(cli(*command, "level1", "--json"))
    assert (found["states"], found["blank"]) == (["level1"], ["dark"])
    assert np.array(Image.open(found["picture"])).std() > 30


@pytest.mark.parametrize(
    "flags", ["--game Boxing-Atari2600 --no-grey", "--observation features --opponent bruno"]
)
def test_any_game_and_observation_has_a_preview(cli, flags):
    cli(*COMMAND, *flags.split(), "--out", "a b/x.png")
    assert Image.open("a b/x.png").height > 400


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared states")
def test_street_fighters_stages_draw_and_name_their_own_game(cli):
    paths = sorted(SHARED.glob("sf2-stages/*.state"))
    found = json.loads(cli(*COMMAND, "--states", *paths, "--json"))
    assert (len(found["states"]), found["blank"]) == (len(paths), [])
