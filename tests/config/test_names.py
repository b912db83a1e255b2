"""Settings' other names, and what a stored run means by a setting that it does not name."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest
from surface import RUNS

from retrorig import Config, EnvSpec, InputError
from retrorig.cli.main import build_parser
from retrorig.config import settings
from retrorig.config.aliases import ALIASES, HINTS, flag, setting_name
from retrorig.config.learner import LearnerConfig
from retrorig.games.catalog import find_game
from retrorig.games.profiles import read_profile
from retrorig.store.config_file import read_config
from retrorig.store.run import Run, read_any_config

RELEASED = json.loads(RUNS.with_name("settings.json").read_text())
FROM_THE_GAME = {"actions", "noop_max_frames", "frame_skip", "max_pool", "frame_stack"}
FROM_THE_GAME |= {"clip_rewards", "workers"}
THEIRS = {"lr": 0.5, "gamma": 0.5, "buffer_size": 7, "learning_starts": 7, "train_freq": 7}
THEIRS |= {"target_update_interval": 7, "tau": 0.5, "total_timesteps": 7, "num_envs": 7}
THEIRS |= {"frame_skip": 7, "frame_stack": 7}


def from_flags(*words):
    return read_config(flags=build_parser().parse(["train", *map(str, words)]).settings)


def test_every_released_setting_is_still_a_keyword_and_an_attribute():
    config = Config(**RELEASED)
    sections = (config, config.env, config.env.fight, config.learner, config.matchmaking)
    for name, value in RELEASED.items():
        (found,) = (getattr(s, name) for s in (*sections, config.league) if hasattr(s, name))
        assert (list(found) if isinstance(found, tuple) else found) == value


def test_the_fields_names_work_as_flags_keys_and_keywords():
    Path("c.toml").write_text("".join(f"{name} = {value}\n" for name, value in THEIRS.items()))
    words = [word for name, value in THEIRS.items() for word in (flag(name), value)]
    wanted = {setting_name(name): value for name, value in THEIRS.items()}
    for config in (from_flags(*words), read_config(Path("c.toml")), Config(**THEIRS)):
        assert config.given() == wanted
    assert from_flags("--prioritized").learner.prioritised
    assert not from_flags("--no-save-memory").save_buffer
    assert {*ALIASES.values(), *HINTS.values()} < set(Config.leaves())


def test_two_names_must_agree_in_one_place_and_a_flag_overrides_either():
    assert from_flags("--steps", "1e3", "--total-timesteps", 1000).steps == 1000
    for both in (("--gamma", 0.9, "--discount", 0.8), ("--prioritized", "--no-prioritised")):
        with pytest.raises(InputError, match="two names for one setting"):
            from_flags(*both)
    Path("c.toml").write_text("[learner]\ndiscount = 0.8\nlr = 0.1")
    learner = read_config(Path("c.toml"), {"gamma": 0.9}).replace(learning_rate=0.2).learner
    assert (learner.gamma, learner.learning_rate) == (0.9, 0.2)
    assert EnvSpec(frame_skip=2).replace(skip_frames=3).frame_skip == 3


def test_a_released_profile_overrides_the_one_that_it_extends_by_the_old_names():
    Path("Dojo-Genesis").mkdir()
    Path("Dojo-Genesis/profile.toml").write_text(
        'extends = "Dojo-Genesis/profile.toml"\nenv.skip_frames = 9\ntrain.cpu.discount = 0.5'
    )
    profile = read_profile(find_game("./Dojo-Genesis"))
    assert (profile.env["frame_skip"], profile.train_on["cpu"]["gamma"]) == (9, 0.5)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("--exploration-fraction", "--epsilon-decay-steps"), ("--num-env", "--num-envs")],
)
def test_a_near_name_leads_to_the_right_flag(typed, meant):
    with pytest.raises(InputError, match=f"Did you mean {meant}"):
        from_flags(typed, 1)


def test_the_help_has_twenty_settings_and_help_all_has_every_one(capsys):
    def shown(option):
        with pytest.raises(SystemExit):
            build_parser().parse(["train", option])
        listed = re.findall(r"^  --([\w-]+)", capsys.readouterr().out, re.M)
        others = {"ray", "json", "help_all", "trust_code"}
        return {name.replace("-", "_") for name in listed} - others

    assert len(common := shown("--help")) == 20
    assert set(map(setting_name, THEIRS)) < common
    assert shown("--help-all") == set(Config.leaves())


def test_every_setting_has_a_value_for_stored_runs_and_the_released_ones_never_change():
    stored = settings.stored_defaults()
    assert set(stored) == set(Config.leaves()) - FROM_THE_GAME
    released = {setting_name(name): value for name, value in RELEASED.items()}
    assert all(stored[name] == value for name, value in released.items() if name in stored)


def test_a_stored_run_keeps_its_behaviour_when_a_default_changes(monkeypatch, request):
    run = Run(shutil.copytree(RUNS / "early", Path("r")))
    assert "average_steps" not in tomllib.loads(run.config_path.read_text())["learner"]

    def rebuild():
        for model in (LearnerConfig, Config):
            model.model_rebuild(force=True)

    request.addfinalizer(lambda: (monkeypatch.undo(), rebuild()))
    for name, default in (("average_steps", 99), ("lstm_units", 256)):
        monkeypatch.setattr(LearnerConfig.model_fields[name], "default", default)
    rebuild()
    assert Config().learner.average_steps == 99
    for config in (run.config(), read_any_config(run.config_path, {})):
        assert (config.given()["average_steps"], config.learner.drqn.lstm_units) == (0, 128)
