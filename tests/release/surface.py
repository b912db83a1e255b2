"""Everything that a user's program can name. It uses nothing that a release may rename."""

import argparse
import inspect
import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import gymnasium

import retrorig
from retrorig.cli.main import build_parser, main

RUNS = Path(__file__).with_name("runs")
MEMBERS = {
    "WorkerPool": "reset step send receive set_state get_total_rewards render close workers pids "
    "spec action_space action_names observation_space",
    "Step": "obs reward terminated truncated final_obs info",
    "Matchmaker": "choose choose_rival report state_dict load_state_dict",
    "Config": "replace",
    "EnvSpec": "replace",
    "policy": "act reset spec states",
    "finished": "path stop steps mean_return",
}
# The keys of these tables are the user's names for states and players.
NAMED = ("states", "ratings", "intervals", "players", "variables")


def command(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        status = main([*map(str, arguments), "--json"])
    assert status == 0, arguments
    return json.loads(printed.getvalue())


def log(run, name):
    return [json.loads(line) for line in Path(run, f"{name}.jsonl").read_text().splitlines()]


def arguments(name, function):
    """Those that may be given by position have theirs too."""
    yield name
    if callable(function) and not (inspect.isclass(function) and issubclass(function, Exception)):
        for place, one in enumerate(inspect.signature(function).parameters.values()):
            if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) and one.name[0] != "_":
                yield f"{name}({one.name})"
                if one.kind == one.POSITIONAL_OR_KEYWORD:
                    yield f"{name}({one.name} at {place})"


def flags(parser, name="retrorig"):
    yield name
    for action in parser._actions:
        yield from (f"{name} {flag}" for flag in action.option_strings)
        if isinstance(action, argparse._SubParsersAction):
            for word, subparser in action.choices.items():
                yield from flags(subparser, f"{name} {word}")


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (inner := f"{path}.{'*' if path.rpartition('.')[2] in NAMED else key}")
            yield from keys(item, inner)


def resumed_with_a_pin(run, heard):
    with ThreadPoolExecutor() as threads:
        asked = []

        def stop_when(row):
            if not asked:
                asked.append(threads.submit(command, "assign", run, "--worker", 0, "--release"))
            return asked[0].done() and heard["on_evaluation"]

        callbacks = {name: rows.append for name, rows in heard.items()}
        finished = retrorig.resume(run, steps=10**6, stop_when=stop_when, **callbacks)
    return finished, asked[0].result()


def surface():
    """It writes into the current folder."""
    shutil.copytree(RUNS / "league", "r")
    heard = {"on_progress": [], "on_game": [], "on_evaluation": []}
    finished, assigned = resumed_with_a_pin("r", heard)
    replay = min((RUNS / "dqn" / "replays").iterdir())
    brief = ("--workers", 1, "--max-episode-steps", 2)
    commands = {
        "train": ("--game", "CartPole-v1", "--steps", 2, *brief),
        "resume": ("r", "--steps", finished.steps),
        "eval": ("r", "--episodes", 1, "--against", "random", *brief),
        "league": ("r", "--episodes", 2, "--snapshots", 0, "--levels", 1, *brief),
        "report": ("r", "--no-videos"),
        "replay info": (replay,),
        "replay verify": (replay,),
        "replay video": (replay, "--seconds", 0.1, "--out", "x.gif"),
        "games": (),
        "roms import": (Path(command("states", "show", "level1")["path"]).with_name("rom.md"),),
        "states list": ("Dojo-Genesis",),
        "states show": ("level1",),
        "states derive": ("level1", "--difficulty", 2, "--out", "x.state"),
        "doctor": ("CartPole-v1",),
    }
    printed = {name: command(*name.split(), *words) for name, words in commands.items()}
    printed |= {name: log("r", name) for name in ("metrics", "episodes", "evaluations", "events")}
    with retrorig.WorkerPool(retrorig.EnvSpec(max_episode_steps=1), 1) as pool:
        pool.reset()
        step = pool.step([0])
    printed |= heard | {"assign": assigned, "info": step.info}

    found = {*flags(build_parser()), *(i for i in gymnasium.registry if i.startswith("retrorig/"))}
    for name, value in printed.items():
        found.update(keys(value, f"json: {name}"))
    for name in retrorig.__all__:
        function = getattr(retrorig, name)
        settings = name in ("Config", "EnvSpec")  # A run's config.toml lists those.
        found.update([name] if settings else arguments(name, function))
    owners = {"WorkerPool": pool, "Step": step, "Matchmaker": retrorig.Matchmaker}
    owners |= {"Config": retrorig.Config(), "EnvSpec": pool.spec}
    owners |= {"policy": retrorig.load_policy("r"), "finished": finished}
    for owner, names in MEMBERS.items():
        for name in (name for name in names.split() if hasattr(owners[owner], name)):
            found.update(arguments(f"{owner}.{name}", getattr(owners[owner], name)))
    return found
