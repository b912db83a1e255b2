"""Sizing a run to its budget, and changing it on a resume."""

from functools import partial

import pytest
from support import rows

import retrorig
from retrorig import InputError
from retrorig.report.defaults import changed_settings
from retrorig.store.checkpoint import load_checkpoint
from retrorig.store.run import Run

AMOUNTS = ("buffer_size", "rate_halving_steps", "checkpoint_every_steps")
BRIEF = {"workers": 2, "hidden_units": 8, "batch_size": 4, "learning_starts": 20}
CART = partial(retrorig.train, BRIEF, game="CartPole-v1", out="r")


def changes():
    return [row for row in rows("r/events.jsonl") if row["event"] == "change"]


@pytest.mark.parametrize(
    ("settings", "amounts"),
    [
        ({"minutes": 10}, (200_000, 200_000, 20_000)),
        ({"minutes": 20}, (400_000, 200_000, 20_000)),
        ({"minutes": 10, "target_return": 5}, (200_000, 200_000, 20_000)),
        ({"target_return": 0}, (1_670_000, 830_000, 20_000)),
        ({"steps": 2e7}, (2_060_000, 3_330_000, 100_000)),
        ({"steps": 2e7, "minutes": 90}, (1_800_000, 900_000, 30_000)),
        ({"steps": 2e7, "buffer_size": 900, "rate_halving_steps": 0}, (900, 0, 100_000)),
        ({"steps": 2e7, "size": 100}, (400_000, 3_330_000, 100_000)),
    ],
)
def test_a_long_run_keeps_a_short_ones_proportions(settings, amounts, monkeypatch):
    monkeypatch.setattr("retrorig.buffers.sizing.total_bytes", lambda: 30 * 10**9)
    found = retrorig.preset(hardware="cpu", **settings).flat()
    assert tuple(found[name] for name in AMOUNTS) == amounts


def test_the_budget_and_the_hardware_size_one_network(monkeypatch):
    monkeypatch.setattr("retrorig.buffers.sizing.total_bytes", lambda: 128 * 10**9)

    def sizes(hardware, **settings):
        found = retrorig.preset(hardware=hardware, game="Airstriker-Genesis", **settings).flat()
        return [found[name] for name in ("size", "channels", "weight_decay", "buffer_size")]

    assert sizes("cpu", minutes=10) == [(40, 40), (24, 16), 0.3, 200_000]
    assert sizes("cpu", minutes=20) == [(40, 40), (32, 16, 16, 16), 0.3, 400_000]
    assert sizes("cpu", minutes=120) == [(40, 40), (32, 32, 32, 32), 0.15, 830_000]
    assert sizes("cpu", target_return=900) == sizes("cpu", minutes=120)
    assert sizes("cpu", minutes=120, algo="nature-dqn") == [(84, 84), (24, 16), 0, 1_000_000]
    assert sizes("gpu", steps=2e7) == [(80, 80), (64, 64, 64, 32), 0.15, 830_000]
    assert sizes("cpu", steps=2e7, network="small")[1] == (24, 16)
    assert sizes("cpu", steps=2e7, channels=[8, 8])[1] == (8, 8)
    with pytest.raises(InputError, match="should list 2 to 16 sizes"):
        sizes("cpu", channels=16)


def test_a_run_that_is_extended_far_grows_but_keeps_what_was_chosen_smaller(capsys):
    CART(steps=100, rate_halving_steps=200_000, checkpoint_every_steps=50, log_every_steps=20)
    retrorig.resume("r", steps=6_000_000, stop_when=lambda row: True)
    stored = Run.open("r").settings()
    assert [stored[name] for name in AMOUNTS] == [2_000_000, 1_000_000, 50]
    assert [change["buffer_size"] for change in changes()] == [[200_000, 2_000_000]]
    assert "buffer_size is now 2,000,000, and was 200,000." in capsys.readouterr().err
    assert rows("r/events.jsonl")[-3]["with_buffer"]


@pytest.mark.parametrize(
    ("stop", "steps", "grown"),
    [
        ({"steps": 3_000_000}, 6_000_000, [2_000_000, 1_000_000]),
        ({"target_return": 900}, 3_000_000, [1_000_000, 500_000]),
    ],
)
def test_an_earlier_releases_amounts_grow_with_a_longer_budget_and_only_then(stop, steps, grown):
    released = {"buffer_size": 200_000, "rate_halving_steps": 200_000}
    CART(**stop, **released, log_every_steps=20, stop_when=lambda row: True)
    retrorig.resume("r", stop_when=lambda row: True)
    assert not changes()
    retrorig.resume("r", steps=steps, stop_when=lambda row: True)
    assert [Run.open("r").settings()[name] for name in released] == grown


@pytest.mark.parametrize(
    ("own", "size"),
    [
        ({"steps": 6_000_000}, 2_000_000),
        ({"target_return": 900}, 1_670_000),
        ({"steps": 6_000_000, "buffer_size": 300_000}, 300_000),
    ],
)
def test_a_report_tells_grown_amounts_from_the_users_choice(own, size):
    CART(**own, log_every_steps=20, stop_when=lambda row: True)
    assert Run.open("r").settings()["buffer_size"] == size
    changed = changed_settings(Run.open("r"))
    assert changed >= {*BRIEF, *own} and changed & set(AMOUNTS) <= set(own)


def test_a_resume_takes_new_amounts_and_an_older_checkpoint_still_fits(cli):
    CART(steps=200, buffer_size=100, checkpoint_every_steps=100)
    cli("resume", "r", "--steps", 220, "--buffer-size", 40, "--learning-rate", 1e-9)
    assert changes()[0]["learning_rate"] == [0.001, 1e-9]
    before, after = (
        load_checkpoint(Run.open("r").checkpoint_path(name)) for name in ("previous-2", "latest")
    )
    assert after["learner"]["updates"] == before["learner"]["updates"] + 5
    moved = after["policy"]["learned.hidden.weight"] - before["policy"]["learned.hidden.weight"]
    assert moved.abs().max() < 1e-7
    for name in ("latest", "previous-1"):
        Run.open("r").checkpoint_path(name).unlink()
    assert retrorig.resume("r", steps=240).steps == 240
    assert [row["with_buffer"] for row in rows("r/events.jsonl") if "with_buffer" in row][-1]


def test_a_resume_moves_a_run_to_other_states_which_it_keeps(cli):
    brief = BRIEF | {"max_episode_steps": 5, "buffer_size": 400}
    retrorig.train(brief, states=["level1@1..2", "vs-kaze@1..2"], steps=40, out="r")
    best = Run.open("r").checkpoint_path("best").read_bytes()
    cli("resume", "r", "--steps", 100, "--states", "right@3..5")
    retrorig.resume("r", steps=120)
    stored = Run.open("r").settings()
    assert (stored["matchmaker"], stored["eval_states"]) == ("ladder", [])
    assert {row["state"] for row in rows("r/episodes.jsonl") if row["step"] > 50} == {"right@3"}
    assert (Run.open("r").states / "right@5.state").exists() and len(changes()) == 1
    assert Run.open("r").checkpoint_path("best-until-40").read_bytes() == best


def test_the_same_states_without_their_weights_are_a_change_too():
    brief = BRIEF | {"max_episode_steps": 5, "buffer_size": 400, "states": ["level1", "right"]}
    retrorig.train(brief, weights=[3, 1], steps=20, out="r")
    retrorig.resume("r", steps=40, states=brief["states"])
    (change,) = changes()
    assert (change["weights"], change["matchmaker"]) == ([[3, 1], []], ["weighted", "fixed"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"gamma": 0.5}, "cannot change gamma"),
        ({"buffer_size": 2}, "too small"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"states": "level1"}, "Only Retro games"),
    ],
)
def test_a_change_that_is_refused_leaves_the_run_as_it_was(settings, cause):
    CART(steps=40, buffer_size=100)
    before = Run.open("r").config_path.read_text(), rows("r/events.jsonl")
    with pytest.raises(InputError, match=cause):
        retrorig.resume("r", steps=80, **settings)
    assert (Run.open("r").config_path.read_text(), rows("r/events.jsonl")) == before
