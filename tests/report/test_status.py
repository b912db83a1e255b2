"""Each way to waste a run is told in a sentence, and a healthy run hears none of them."""

import json
import shutil
from pathlib import Path

import pytest
from stored import RUNS

import retrorig
from retrorig.report.status import run_status
from retrorig.store.config_file import config_text
from retrorig.store.run import Run

POINTS = 90
STEPS = 300_000


def figures(mean, **more):
    found = {"episodes": 20, "win_rate": None, "mean_return": mean, "std_return": 5}
    return found | {"action_variety": 4, "states": {"s": found}} | more


def logged(returns=float, values=lambda _: 9, ending="terminated", random=5, **evaluation):
    """Write a run whose returns and values are functions of time, from 1 to POINTS."""
    run = Run(Path("r"))
    run.create()
    Path("r/config.toml").write_text(config_text(retrorig.Config(states="s", clip_rewards=False)))
    for time in range(1, POINTS + 1):
        step = time * STEPS // POINTS
        run.append("metrics", {"step": step, "q": values(time), "epsilon": 0.1})
        run.append(
            "episodes", {"step": step, "state": "s", "return": returns(time), "ending": ending}
        )
    last = {"step": STEPS, "source": "train"}
    run.append("evaluations", last | figures(returns(POINTS), **evaluation))
    run.baselines.write_text(json.dumps({"format_version": 2, "random": figures(random)}))
    return run


def test_a_healthy_run_has_no_problems_and_stands_beside_random_play():
    status = run_status(logged())
    assert (status.problems, status.score, status.random_score) == ([], 90, 5)
    assert "90.00. Random play on the same task has a mean return of 5.00" in status.result
    Path("r/config.toml").write_text(config_text(retrorig.Config(states=["s", "t"])))
    assert "on 1 of its 2 states" in run_status(Run(Path("r"))).result


@pytest.mark.parametrize(
    ("waste", "told", "needs_change"),
    [
        ({"returns": lambda _: 0}, "No reward has been seen", True),
        ({"random": 89}, "no better than random", False),
        ({"action_variety": 1.05}, "one move only", False),
        ({"behaviour": {"lives_on": "Fireball"}}, "one move, Fireball", False),
        ({"ending": "step_limit"}, "only ever time out", False),
        ({"values": lambda time: 1.2**time}, "grow without bound", True),
        ({"values": lambda _: float("nan")}, "grow without bound", True),
        ({"returns": lambda time: min(time, 25) + time % 2}, "no gain for a long while", True),
        ({"returns": lambda time: 99 - abs(time - 30)}, "has got worse", True),
    ],
)
def test_each_waste_is_told_alone(waste, told, needs_change):
    status = run_status(logged(**waste))
    (problem,) = status.problems
    assert told in problem
    assert status.needs_change == needs_change


def test_a_run_with_no_episode_or_a_damaged_baseline_still_has_a_status():
    run = logged()
    run.baselines.write_text('{"format_version": 2, "random": []}')
    assert run_status(run).random_score is None
    for log in Path("r").glob("*.jsonl"):
        log.write_text('{"step": 9')
    assert run_status(run).sentences == [
        "No episode has finished in 0 steps, so there is no score yet."
    ]


def test_an_agent_that_cannot_shoot_is_told_so_and_not_to_train_on(cli, reports):
    flags = """--game Airstriker-Genesis --actions LEFT RIGHT --steps 40 --workers 1 --out r
        --max-episode-steps 10 --buffer-size 999 --no-record-best"""
    said = cli("train", *flags.split())
    problems = json.loads(cli("status", "r", "--json"))["problems"]
    assert problems[0].startswith("No reward has been seen")
    assert all(one in said and one in cli("status", "r") for one in problems)
    assert "Random play on the same task" in said
    assert "resume" not in said
    assert "No reward has been seen" in Path("r/report.html").read_text()


def test_random_play_meets_the_runs_own_opponent_and_rules(cli):
    shutil.copytree(RUNS / "league", "r")
    assert json.loads(cli("status", "r", "--json"))["random_score"] is not None
    random = json.loads(Path("r/baselines.json").read_text())["random"]
    assert (list(random["states"]), random["mean_steps"]) == (["versus v drqn"], 45)


def test_before_any_evaluation_random_play_meets_the_states_of_training(cli):
    brief = {"workers": 1, "steps": 20, "max_episode_steps": 5, "buffer_size": 999}
    retrorig.train(brief, states="level1", eval_states="level8", record_best=False, out="r")
    assert "Random play on the same task" in cli("status", "r")
    found = json.loads(Path("r/baselines.json").read_text())
    played = [list(found[player]["states"]) for player in ("random", "random_in_training")]
    assert played == [["level8"], ["level1"]]
