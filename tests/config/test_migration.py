"""Files that were written for earlier formats. tests/release has those that releases wrote."""

from pathlib import Path

import pytest

import retrorig
from retrorig import InputError
from retrorig.store.config_file import read_config


def with_profile(text, game="Dojo-Genesis"):
    (folder := Path("states", game)).mkdir(parents=True, exist_ok=True)
    (folder / "profile.toml").write_text(f'extends = "{game}/profile.toml"\n{text}')


@pytest.mark.parametrize("version", ["", "format_version = 1", "format_version = 2"])
def test_a_file_of_the_users_keeps_its_meaning(version):
    text = "skip-frames = 2\nobey_scenario = false\nouter_spaces = true\n[learner]\ndiscount = 0.5"
    Path("c.toml").write_text(f"{version}\n{text}")
    wanted = {"frame_skip": 2, "scenario": "crop:scenario", "gamma": 0.5}
    assert read_config(Path("c.toml")).given() == wanted


def test_an_old_name_is_unknown_in_a_new_file_and_must_agree_with_the_new_in_an_old_one():
    Path("new.toml").write_text("format_version = 3\nskip_frames = 2")
    Path("old.toml").write_text("discount = 0.5\ngamma = 0.9")
    for name, complaint in (("new", "skip_frames: unknown"), ("old", "gamma: is given twice")):
        with pytest.raises(InputError, match=complaint):
            read_config(Path(f"{name}.toml"))


def test_what_a_first_profile_trained_on_is_the_task_everywhere():
    with_profile(
        "env.skip_frames = 9\ntrain.fight.dealt_weight = 5\n"
        "train.cpu = { discount = 0.5, actions = ['N', 'HP'], size = 44 }"
    )
    for hardware, size in (("cpu", 44), ("gpu", 80)):
        found = retrorig.preset(hardware=hardware).flat()
        wanted = {"frame_skip": 9, "dealt_weight": 5, "gamma": 0.5, "size": (size, size)}
        assert found | wanted == found
    with retrorig.make_env(retrorig.EnvSpec()) as env:
        assert env.get_wrapper_attr("action_names") == ("N", "HP")


@pytest.mark.parametrize(
    ("line", "fix"),
    [("train.frame_skip = 2", r"Move it to \[env\]"), ("train.gpu.gamma = 0.5", "train.pixels")],
)
def test_a_new_profile_cannot_let_training_or_hardware_change_more_than_is_theirs(line, fix):
    with_profile(f"format_version = 2\n{line}")
    with pytest.raises(InputError, match=fix):
        retrorig.preset()
