import shutil
import threading
import zipfile
from collections import Counter
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
import torch
from support import SHARED, rows

import retrorig
from retrorig import Config, EnvSpec, InputError, WorkerPool
from retrorig.agents.losses import margin_loss
from retrorig.demos import reading
from retrorig.demos.labels import Labeller
from retrorig.demos.reading import Demos
from retrorig.matchmaking.curricula import Backward
from retrorig.matchmaking.schedules import Fixed
from retrorig.records import Start, State
from retrorig.store.checkpoint import load_checkpoint
from retrorig.store.run import Run
from retrorig.tasks.opening import open_game

SEEN = {"crop": [], "size": 36, "frame_stack": 1, "layers": "silhouettes", "show_move": True}
NO_FIGHT = {"game": "Airstriker-Genesis", "show_move": False}
SMALL = {
    "workers": 1,
    "buffer_size": 999,
    "network": "axes",
    "hidden_units": 32,
    "batch_size": 16,
    "record_best": False,
}
NAMES = open_game(EnvSpec()).spec.actions
LEFT = [NAMES.index(n) for n in ["F"] * 8 + ["special1", *["N"] * 9, "HP", "N", "D+LK", "B"] * 3]
RIGHT = [NAMES.index(n) for n in ["B", "DB", "LP", "N", "F"] * 10]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A scripted fight's file, a copy as stock stable-retro would have it, and what was seen."""
    folder = tmp_path_factory.mktemp("recorded")
    with WorkerPool(EnvSpec(**SEEN), 1, ["versus"], record=folder) as pool:
        pool.reset(3)
        steps = [pool.step([pair]) for pair in zip(LEFT, RIGHT, strict=True)]
    ours = next(folder.glob("*.bk2")).rename(folder / "ours.bk2")
    with zipfile.ZipFile(ours) as source, zipfile.ZipFile(folder / "stock.bk2", "w") as stock:
        for name in set(source.namelist()) - {"retrorig.json"}:
            stock.writestr(name, source.read(name))
    return ours, folder / "stock.bk2", steps


def demos(path, **settings):
    config = Config(**SEEN | settings, demos=path)
    return Demos(config, open_game(config.env)).demos


def test_our_recording_gives_back_its_actions_frames_and_rewards(recorded):
    (demo,) = demos(recorded[0])
    assert ([action for action, _ in demo.steps], demo.expressed) == (LEFT, len(LEFT))
    for (_, step), played in zip(demo.steps, recorded[2], strict=True):
        assert np.array_equal(step.obs["pixels"], played.obs)
        assert step.reward == played.reward
    assert any(played.reward for played in recorded[2])
    assert not demo.lost


def test_an_episode_from_a_recording_that_did_not_win_gets_twice_the_time_that_was_left(recorded):
    (demo,) = demos(recorded[0], matchmaker="recording")
    with retrorig.make_env(EnvSpec(**SEEN), demo.starts[1].state) as env:
        info = env.reset(seed=0)[1]
        while "result" not in info:
            info = env.step(0)[4]
    left = len(LEFT) - 5  # Starts are 30 frames apart.
    assert (info["result"]["ending"], info["result"]["steps"]) == ("truncated", 2 * left + 20)


def test_bare_buttons_are_labelled_on_both_sides_with_their_specials(recorded, capsys):
    left, right = ([NAMES[a] for a, _ in demo.steps] for demo in demos(recorded[1], side="either"))
    assert [name for name in left if name not in "NFB"] == ["special1", "HP", "D+LK"] * 3
    assert right.count("LP") == 10
    assert "stock-right: " in capsys.readouterr().err


def test_a_match_is_known_to_be_lost():
    (replay,) = retrorig.evaluate(
        lambda _: 0, states="level8", episode="round", episodes=1, record=True
    )["replays"]
    assert demos(replay, episode="round")[0].lost


def test_a_special_is_recognised_at_a_persons_pace_but_not_without_its_charge():
    down, ahead, punch = 1, 2, 4
    actions = [[0], [down], [ahead | punch] * 2, [down] * 2 + [3] * 2 + [6] * 2, [8] * 40 + [6] * 2]

    def labels(pads):
        labeller = Labeller([0, *pads, *[0] * 30], 6)
        return [labeller.label(frame, actions, 11)[0] for frame in range(1, len(pads) + 1, 6)]

    assert labels([down] * 5 + [3] * 4 + [ahead] * 2 + [6] * 5) == [3, 0, 0]
    assert labels([8] * 44 + [6] * 4)[0] == 4
    assert labels([8] * 12 + [6] * 4)[-1] == 2


def test_the_margin_is_owed_until_the_recorded_action_leads_by_it():
    values = torch.tensor([[[1.0, 0.5]], [[1.0, 0.0]], [[1.0, 3.0]]])
    assert margin_loss(values, torch.zeros(3, dtype=int), 0.75).flatten().tolist() == [
        0.25,
        0,
        2.75,
    ]


@pytest.mark.parametrize("algo", ["dqn", "drqn"])
def test_an_agent_copies_its_demo_before_it_plays_and_resumes_exactly_without_the_file(
    recorded, algo, monkeypatch
):
    shutil.copy(recorded[0], "mine.bk2")
    settings = SEEN | SMALL | {"algo": algo, "demos": "mine.bk2", "demo_updates": 150}
    settings |= {"batch_size": 4, "sequence_steps": 4, "lstm_units": 16} if algo == "drqn" else {}
    settings |= {
        "learning_starts": 20,
        "train_freq": 4,
        "matchmaker": "recording",
        "max_episode_steps": 9,
    }
    for out, steps in (("whole", 80), ("halved", 40)):
        retrorig.train(settings, steps=steps, out=out)
    Path("mine.bk2").unlink()
    monkeypatch.delattr("retrorig.demos.reading.run_isolated")  # Nothing is played again.
    retrorig.resume(Path("halved").rename("moved"), steps=80)
    whole, moved = (
        load_checkpoint(Path(r, "checkpoints/latest.safetensors")) for r in ("whole", "moved")
    )
    torch.testing.assert_close(
        whole["learner"]["network"], moved["learner"]["network"], rtol=0, atol=0
    )
    assert rows("whole/episodes.jsonl")[0]["state"].startswith("mine-f")
    policy = retrorig.load_policy("whole")
    chosen = [policy.act(step.obs[0], step.reward[0]) for step in recorded[2][:-1]]
    assert np.mean(np.equal(chosen, LEFT[1:])) > 0.7  # One action gets 0.6.


def test_the_start_moves_back_as_episodes_match_the_recording_and_ends_on_the_runs_states():
    starts = [Start(State(f"f{n}", b""), 3 - n, False) for n in range(3)]
    backward = Backward([starts], Fixed(["own"], 1), np.random.default_rng(0))

    def after(state, *returns):
        for one in returns:
            backward.report(0, state, {"return": one})
        return Counter(backward.choose(0, 0) for _ in range(400))

    drawn = after("f2", 1, *[0] * 10, 1)
    assert drawn["f2"] > 280 > drawn["f0"] > 0
    for drawn in (after("f2", 1), after("f2", 1, 1), after("f1", 1, 1, 1)):
        assert drawn["f1"] > 120 > drawn["f0"]
    assert after("f0", 3, 3)["f0"] > 200  # This leads past f1, which is never matched.
    assert set(after("f0", 3, 3)) == {"own"}


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared files")
def test_somebody_elses_recording_gives_its_score():
    (demo,) = demos(SHARED / "replays/best.bk2", **NO_FIGHT, clip_rewards=False)
    assert sum(step.reward for _, step in demo.steps) == 200


def test_a_foreign_damaged_or_unfaithful_recording_is_refused_by_name(recorded):
    Path("cut.bk2").write_bytes(recorded[0].read_bytes()[:999])
    with zipfile.ZipFile(recorded[0]) as source, zipfile.ZipFile("edited.bk2", "w") as edited:
        for name in source.namelist():
            data = source.read(name)
            edited.writestr(name, data.replace(b"R", b".") if "Log" in name else data)
    for settings, cause in (
        ({"demos": recorded[0], "game": "Airstriker-Genesis"}, "ours.bk2 is a recording of Dojo"),
        ({"demos": "cut.bk2"}, "cut.bk2 is cut off"),
        ({"demos": "edited.bk2"}, "edited.bk2 does not verify"),
        ({"matchmaker": "recording"}, "without demos"),
    ):
        with pytest.raises(InputError, match=cause):
            retrorig.train(settings, out="r")
    assert not Path("r").exists()


def test_recordings_are_played_side_by_side_and_come_in_their_order(recorded, monkeypatch):
    both, run_isolated = threading.Barrier(2, timeout=30), reading.run_isolated
    monkeypatch.setattr(reading, "cores", lambda: 2)
    monkeypatch.setattr(reading, "run_isolated", lambda *job: (both.wait(), run_isolated(*job))[1])
    assert [demo.name for demo in demos([recorded[1], recorded[0]])] == ["stock", "ours"]


def test_kept_steps_are_whole_and_are_made_again_if_damaged_or_of_other_settings(capsys):
    settings = SEEN | NO_FIGHT | {"episodic_life": True, "frame_skip": 30}
    with WorkerPool(EnvSpec(**settings), 1, record="played") as pool:
        pool.reset(0)
        while not pool.step([0]).terminated[0]:
            pass
        pool.step([0])

    def opened(**changes):
        config = Config(**settings | changes, demos="played", matchmaker="recording")
        found = Demos(config, open_game(config.env), run)
        found.keep_in(run)
        return found.demos[0], "fit an action" in capsys.readouterr().err

    run = Run(Path("r"))
    (made, was_played), (kept, was_played_again) = opened(), opened()
    assert (was_played, was_played_again) == (True, False)
    assert made.starts
    assert any(step.final_obs[0] for _, step in made.steps)
    np.testing.assert_equal(astuple(kept), astuple(made))
    steps = run.demos / "steps.npz"
    steps.write_bytes(steps.read_bytes()[:-50])
    assert opened()[1]
    assert opened(size=40)[0].first["pixels"].shape == (1, 1, 40, 40)
