import json
import shutil
from functools import partial
from itertools import product
from pathlib import Path

import pytest
import torch
from support import rows

import retrorig
from retrorig import Config, InputError
from retrorig.store.checkpoint import load_checkpoint
from retrorig.store.run import Run, exploiter_name, snapshot_name

TINY = {"hidden_units": 16, "batch_size": 4, "learning_starts": 40, "buffer_size": 400}
TINY |= {"workers": 2, "max_episode_steps": 21, "record_best": False, "epsilon_decay_steps": 100}
LEAGUE = {"self_play": True, "snapshot_every_steps": 50, "max_snapshots": 2, "dummy_share": 0}
SELF_PLAY = partial(Config, **LEAGUE, **TINY)


def policy(run, name="latest"):
    return load_checkpoint(Run(Path(run)).checkpoint_path(name))["policy"]


def leagues(run):
    return [event["league"] for event in rows(f"{run}/events.jsonl") if "league" in event]


def test_a_resume_from_an_older_checkpoint_restores_the_league_and_its_hidden_states_exactly():
    config = SELF_PLAY(algo="drqn", states="level1@1..2", checkpoint_every_steps=110)
    retrorig.train(config.replace(steps=560, out="whole"))
    retrorig.train(config.replace(steps=400, out="first"))
    shutil.move("first", "moved")
    Path("moved/checkpoints/latest.safetensors").write_text("torn")
    with pytest.warns(UserWarning, match="step 330"):
        retrorig.resume("moved", steps=560)
    torch.testing.assert_close(policy("moved"), policy("whole"), rtol=0, atol=0)
    games = rows("whole/episodes.jsonl")
    assert rows("moved/episodes.jsonl") == games

    assert all(("rival" in game) == (game["state"] == "versus") for game in games)
    assert {game["state"] for game in games} > {"versus"}
    duels = [game for game in games if "rival" in game]
    assert {game["side"] for game in duels} == {"left", "right"}
    assert duels[0]["rival"] == "random" and len({game["rival"] for game in duels}) > 3
    assert max(map(len, leagues("whole"))) == 2
    assert len(Run(Path("whole")).snapshots()) < 8  # Of 11.


def test_a_snapshot_is_the_agent_of_its_step_and_a_lost_one_only_leaves(cli):
    retrorig.train(SELF_PLAY(states="versus", steps=100, out="r"))
    assert {game["state"] for game in rows("r/episodes.jsonl")} == {"versus"}
    torch.testing.assert_close(policy("r", snapshot_name(100)), policy("r"))
    summary = json.loads(cli("eval", "r", "--checkpoint", 50, "--episodes", 1, "--json"))
    assert list(summary["states"]) == ["level1"]
    Run(Path("r")).checkpoint_path(snapshot_name(50)).unlink()
    with pytest.warns(UserWarning, match="leaves the league"):
        retrorig.resume("r", steps=160)
    assert leagues("r")[-1] == [snapshot_name(100), snapshot_name(150)]


def test_an_exploiter_is_trained_and_evaluated_on_a_copy_of_its_target(cli):
    one = TINY | {"workers": 1}
    retrorig.train(Config(steps=2, observation="features", macros="D+MP", out="cpu é", **one))
    exploiter = Config(algo="drqn", against="cpu é", eval_every_steps=40, eval_episodes=2, **one)
    retrorig.train(exploiter.replace(steps=50, out="r"))
    shutil.rmtree("cpu é")
    retrorig.resume("r", steps=100)
    assert {game["rival"] for game in rows("r/episodes.jsonl")} == {"cpu é"}
    assert list(rows("r/evaluations.jsonl")[-1]["states"]) == ["versus v cpu é"]
    assert not Run(Path("r")).snapshots()
    cli("train", "r/config.toml", "--out", "again")
    assert rows("again/episodes.jsonl") == rows("r/episodes.jsonl")


def test_a_cpu_trained_agent_can_begin_self_play_and_a_users_matchmaker_picks_opponents():
    class ByWorker(retrorig.Matchmaker):
        def choose(self, worker, step):
            return "versus"

        def choose_opponent(self, worker, step, opponents):
            return opponents[worker]

    retrorig.train(Config(steps=2, out="cpu", **TINY))
    config = SELF_PLAY(init_from="cpu", against="random", steps=44, out="r")
    retrorig.train(config, matchmaker=ByWorker())
    assert [game["rival"] for game in rows("r/episodes.jsonl")] == ["random", snapshot_name(0)]
    assert Run(Path("r")).settings()["cpu_share"] == 0.25


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"game": "Airstriker-Genesis"}, "no fighter's profile"),
        ({"episodic_life": True}, "one player"),
        ({"versus_states": "level1"}, "do not have two human players: level1"),
        ({"states": "v*"}, "Name the two kinds apart"),
        ({"states": ["versus", "level1"], "weights": [1, 1]}, "set cpu_share"),
        ({"exploiter_steps": 40}, "over learning_starts"),
        ({"against": "nowhere"}, "not a run"),
    ],
)
def test_what_cannot_be_a_league_is_refused_before_anything_is_written(settings, cause):
    with pytest.raises(InputError, match=cause):
        retrorig.train(SELF_PLAY(out="r", **settings))
    assert not Path("r").exists()


def test_self_play_without_the_cpu_leaves_the_games_default_state_alone(cli):
    (folder := Path("states/Dojo-Genesis")).mkdir(parents=True)
    (folder / "metadata.json").write_text('{"default_state": "title"}')
    title = ("--state", "power-on", "--inputs", "N*60", "--out", folder / "title.state")
    cli("states", "capture", *title)
    retrorig.train(SELF_PLAY(states="versus", cpu_share=0, steps=50, eval_episodes=1, out="r"))
    assert {game["state"] for game in rows("r/episodes.jsonl")} == {"versus"}
    assert [path.name for path in Path("r/states").glob("*.state")] == ["versus.state"]


def test_exploiters_join_the_league_and_one_that_is_stopped_is_trained_again(monkeypatch):
    exploiters = {"exploiter_every_steps": 100, "exploiter_steps": 80, "snapshot_every_steps": 90}
    config = SELF_PLAY(states="versus", steps=320, eval_every_steps=0, **exploiters)
    retrorig.train(config.replace(out="whole"))
    games, last = rows("whole/episodes.jsonl"), exploiter_name(300)
    assert {exploiter_name(100), exploiter_name(200)} & {game["rival"] for game in games}
    assert leagues("whole")[-1] == [snapshot_name(180), snapshot_name(270), last]
    assert [path.stem for path in Path("whole/checkpoints").glob("exploiter-*")] == [last]
    assert not torch.equal(*(policy("whole", n)["learned.hidden.weight"] for n in (last, "latest")))

    def stop_in_the_second(server, evaluating=False):
        if evaluating and server.agent.steps == 200:
            server.stops.request()

    with monkeypatch.context() as patch:
        patch.setattr("retrorig.training.requests.RequestServer.serve", stop_in_the_second)
        assert retrorig.train(config.replace(out="stopped")).steps == 200
    assert leagues("stopped")[-1][-1] == exploiter_name(100)
    retrorig.resume("stopped")
    assert rows("stopped/episodes.jsonl") == games
    torch.testing.assert_close(policy("stopped", last), policy("whole", last), rtol=0, atol=0)


@pytest.mark.usefixtures("roster")
def test_a_league_fights_as_every_chosen_character_and_so_does_an_evaluation():
    config = SELF_PLAY(character=["Volta", "Bruno"], cpu_share=0, max_episode_steps=2)
    retrorig.train(Config(steps=2, states="level1", out="cpu", **TINY))
    retrorig.train(config.replace(init_from="cpu", steps=120, out="r"))
    met = {(game["character"], game["opponent"]) for game in rows("r/episodes.jsonl")}
    assert met == set(product(["Volta", "Bruno"], repeat=2))
    duels = partial(retrorig.evaluate, "r", against="random", episodes=1, character="Bruno")
    for side in ("left", "right"):
        (row,) = duels(opponent="Kaze", side=side)["matchups"]
        assert (row["character"], row["opponent"], row["side"]) == ("Bruno", "Kaze", side)
    with pytest.raises(InputError, match="choose left or right"):
        duels(side="either")
