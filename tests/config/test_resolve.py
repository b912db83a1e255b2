import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from support import STREET_FIGHTER, rows

import retrorig
from retrorig.config import host
from retrorig.training.preset import training_config


def printed(cli, *flags):
    return tomllib.loads(cli("preset", *flags))


@pytest.mark.parametrize(
    "flags",
    ["--game Pong-Atari2600", "--algo drqn", "--observation features", "--game CartPole-v1"],
)
def test_a_printed_preset_is_what_a_run_uses(cli, flags):
    Path("c.toml").write_text(cli("preset", *flags.split()))
    cli("train", *flags.split(), "--workers", 1, "--steps", 1, "--out", "r")
    stated = retrorig.Config.flatten(tomllib.loads(Path("c.toml").read_text()))[0]
    used = retrorig.Config.flatten(tomllib.loads(Path("r/config.toml").read_text()))[0]
    assert {"learning_rate", "actions", "gamma"} < set(stated)
    stated["workers"] = 1
    assert {name: used[name] for name in stated} == stated


def test_a_profiles_sections_go_from_the_hardware_to_pictures_to_all_training(cli, integration):
    (integration / "profile.toml").write_text(
        "format_version = 2\ntrain = { batch_size = 7, gamma = 0.5, n_step = 2, "
        "pixels = { batch_size = 8, n_step = 4 }, gpu.batch_size = 9 }"
    )
    flags = ("--hardware cpu", "--hardware gpu", "--observation ram")
    found = [printed(cli, "--game", integration, *words.split()) for words in flags]
    assert [(one["batch_size"], one["n_step"], one["gamma"], one["network"]) for one in found] == [
        (8, 4, 0.5, "conv-axes"),
        (9, 4, 0.5, "conv-axes"),
        (7, 2, 0.5, "mlp"),
    ]


def test_one_setting_gives_the_dqn_of_the_paper():
    config = retrorig.preset(game=STREET_FIGHTER, algo="nature-dqn", hardware="cpu")
    found = config.learner.flat()
    extras = "dueling double_q prioritized advantage_learning value_bins factored_actions side_loss"
    extras += " layer_norm search_for_reward average_steps rate_halving_steps weight_decay"
    assert not any(found[name] for name in extras.split())
    assert (found["n_step"], found["network"], found["hidden_units"]) == (1, "nature", 512)
    assert (config.env.size, config.env.frame_stack, config.env.grey) == ((84, 84), 4, True)


@pytest.mark.parametrize(
    ("stated", "complaint"),
    [
        ({"game": "Airstriker-Genesis", "side": "right"}, "no fighter's profile"),
        ({"game": "Airstriker-Genesis", "as_fight": True}, "no fighter's profile"),
        ({"as_fight": False, "observation": "features"}, "as_fight off"),
        ({"raw": True, "round_weight": 2}, "played raw"),
        ({"game": "CartPole-v1", "scenario": "mine.json"}, "for Retro games"),
        ({"lstm_units": 4}, "no effect without algo = drqn"),
    ],
    ids=str,
)
def test_a_setting_that_can_have_no_effect_is_refused(stated, complaint):
    with pytest.raises(retrorig.InputError, match=complaint):
        retrorig.preset(**stated)


def test_a_run_says_and_records_what_it_chose(capsys):
    retrorig.train(workers=1, steps=1, device="cpu", precision="float32", out="r")
    said = capsys.readouterr().err
    for part in ("Kaze", "25, ", "-2 for one taken", "40x48", "conv-axes", "cpu in float32"):
        assert part in said
    assert "silhouettes, cropped, mirrored to face right" in said
    (setup,) = rows("r/events.jsonl")
    assert f"learner:   {setup['learner']}" in said and setup["learner"].startswith(("fused", "Py"))
    assert (setup["device"], setup["versions"]["stable-retro"]) == ("cpu", "1.0.1")
    assert setup["versions"]["torch"] == version("torch")


def test_street_fighter_starts_from_dojos_preset_and_needs_no_rom_to_show_it(cli):
    preset = printed(cli, "--game", STREET_FIGHTER)
    preset.pop("layers", None)  # It depends on the install.
    assert (preset["crop"], preset["side_loss"]) == ([0, 40, 256, 160], 0.3)
    assert preset["size"] == printed(cli)["size"] == [40, 48]


@pytest.mark.parametrize("option", ["backward_update", "parameter_noise", "prioritized"])
@pytest.mark.parametrize("game", ["Dojo-Genesis", "Pong-Atari2600", "Boxing-Atari2600"])
def test_no_preset_clashes_with_an_option(game, option):
    config = training_config(retrorig.Config(game=game, **{option: True}), "cpu")
    assert getattr(config.learner, option)


@pytest.mark.parametrize(
    ("game", "change"),
    [
        ("Airstriker-Genesis", {"clip_rewards": False}),
        ("Airstriker-Genesis", {"gamma": 0.999}),
        ("Airstriker-Genesis", {"huber_delta": 5}),
        ("Airstriker-Genesis", {"algo": "ensemble"}),
        ("Airstriker-Genesis", {"wrappers": ["gymnasium:Wrapper"]}),
        ("Dojo-Genesis", {"dealt_weight": 176}),
        ("Dojo-Genesis", {"dealt_weight": 60, "round_weight": 60}),
        ("Dojo-Genesis", {"wrappers": ["gymnasium:Wrapper"]}),
    ],
    ids=str,
)
def test_values_are_binned_only_where_they_must_fit_the_bins(game, change):
    usual, changed = (training_config(retrorig.Config(game=game, **c), "cpu") for c in ({}, change))
    assert (usual.learner.value_bins, changed.learner.value_bins) == (32, 0)


@pytest.mark.parametrize("chance", [0, 0.5])
def test_blanks_are_masked_where_there_are_any(chance):
    config = training_config(retrorig.Config(blank_probability=chance), "cpu")
    assert config.learner.mask_blanks == bool(chance)


@pytest.mark.parametrize(
    ("cores", "wanted"), [(1, (8, 1)), (4, (8, 2)), (16, (16, 4)), (96, (32, 4))]
)
def test_workers_and_threads_suit_the_cores(monkeypatch, cores, wanted):
    monkeypatch.setattr(host, "cores", lambda: cores)

    def threads(**settings):
        return host.suited_threads(retrorig.Config(**settings).learner.large_network)

    assert (retrorig.Config().workers, threads(network="axes")) == wanted
    assert training_config(retrorig.Config(), "cpu").workers == max(16, wanted[0])
    assert threads(network="nature") == threads(channels=[32, 16, 16, 16]) == min(cores, 8)


def test_a_containers_cpu_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 96)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(96)))
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 2)
    assert retrorig.Config().workers == 8


@pytest.mark.parametrize(
    ("controller", "files"),
    [
        ("", "memory.max memory.current inactive_file"),
        ("memory", "memory.limit_in_bytes memory.usage_in_bytes total_inactive_file"),
    ],
)
def test_free_memory_is_the_least_that_any_enclosing_group_has_left(monkeypatch, controller, files):
    limit, used, cache = files.split()
    Path("own").write_text(f"1:cpu:/\n0:{controller}:/slice/job\n")
    for group, most, taken in (("", "max", 9), ("slice", 1000, 700), ("slice/job", 800, 100)):
        (folder := Path("groups", controller, group)).mkdir(parents=True)
        for name, text in ((limit, most), (used, taken), ("memory.stat", f"{cache} 50")):
            (folder / name).write_text(f"{text}\n")
    monkeypatch.setattr(host, "_CGROUPS", Path("groups"))
    monkeypatch.setattr(host, "_OWN_CGROUPS", Path("own"))
    assert host.available_bytes() == 350
