"""Settings' other names, and the help."""

import re
from pathlib import Path

import pytest

import retrorig
from retrorig import Config, InputError
from retrorig.cli.main import build_parser
from retrorig.config.aliases import ALIASES, HINTS, flag, setting_name
from retrorig.store.config_file import read_config

THEIRS = {"lr": 0.5, "gamma": 0.5, "buffer_size": 7, "learning_starts": 7, "train_freq": 7}
THEIRS |= {"target_update_interval": 7, "tau": 0.5, "total_timesteps": 7, "num_envs": 7}
THEIRS |= {"frame_skip": 7, "frame_stack": 7}


def from_flags(*words):
    return Config(**build_parser().parse(["train", *map(str, words)]).settings)


@pytest.fixture
def shown(capsys):
    """By setting, what the help of `train` has in brackets."""

    def read(*words):
        with pytest.raises(SystemExit):
            build_parser().parse(["train", *words])
        entries = re.findall(r"^  --([\w-]+)(.*(?:\n {3,}.*)*)", capsys.readouterr().out, re.M)
        texts = {setting_name(name): " ".join(text.split()) for name, text in entries}
        others = {"ray", "json", "help_all", "trust_code", "ui", "port"}
        return {n: text.partition(". [")[2][:-1] for n, text in texts.items() if n not in others}

    return read


def test_the_fields_names_work_as_flags_keys_and_keywords():
    Path("c.toml").write_text("".join(f"{name} = {value}\n" for name, value in THEIRS.items()))
    words = [word for name, value in THEIRS.items() for word in (flag(name), value)]
    wanted = {setting_name(name): value for name, value in THEIRS.items()}
    for config in (from_flags(*words), read_config(Path("c.toml")), Config(**THEIRS)):
        assert config.given() == wanted
    assert {*ALIASES.values(), *HINTS.values()} < set(Config.leaves())


def test_two_names_must_agree_in_one_place_and_a_flag_overrides_either():
    assert from_flags("--steps", "1e3", "--total-timesteps", 1000).steps == 1000
    with pytest.raises(InputError, match="two names for one setting"):
        from_flags("--lr", 0.9, "--learning-rate", 0.8)
    Path("c.toml").write_text("num_envs = 3\n[learner]\nlr = 0.1")
    config = read_config(Path("c.toml"), {"workers": 2}).replace(learning_rate=0.2)
    assert (config.workers, config.learner.learning_rate) == (2, 0.2)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("--exploration-fraction", "--epsilon-decay-steps"), ("--num-env", "--num-envs")],
)
def test_a_near_name_leads_to_the_right_flag(typed, meant):
    with pytest.raises(InputError, match=f"Did you mean {meant}"):
        from_flags(typed, 1)


def test_the_help_has_twenty_settings_and_help_all_has_every_one(shown):
    assert len(common := shown("--help").keys()) == 20
    assert set(map(setting_name, THEIRS)) < common
    assert shown("--help-all").keys() == Config.leaves().keys()
    assert shown("--game", "Nonesuch", "--help").keys() == common


@pytest.mark.parametrize("settings", [{}, {"game": "Pong-Atari2600", "algo": "drqn"}], ids=str)
def test_the_help_shows_the_values_that_would_be_used(shown, settings):
    found = shown("--help-all", *(word for n, v in settings.items() for word in (flag(n), v)))
    used = retrorig.preset(**settings).flat()
    single = {name: str(v) for name, v in used.items() if not isinstance(v, tuple | None)}
    assert {name: found[name] for name in single} == single
    assert (found["learning_rate"], found["size"]) == ("0.001", "40 40" if settings else "40 48")
