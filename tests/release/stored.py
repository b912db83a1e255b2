"""What is observed of stored data, by the release that wrote it and by the tests alike.

Only the public API and the command line are used. Each `cli` runs a command and returns its output.
"""

import json
import random
import shutil
import tomllib
from pathlib import Path

import ale_py

import retrorig

HERE = Path(__file__).parent
RUNS = HERE / "runs"
AGENTS = HERE / "agents"
SWEEP = HERE / "sweep"
EXPECTED = HERE / "expected.json"
BRIEF = {"steps": 2, "workers": 1, "size": 36, "hidden_units": 4, "device": "cpu"}
USERS_SETTINGS = {
    "unversioned": {"config": "unversioned.toml"},
    "version1": {"config": "version1.toml"},
    "version2": {"config": "version2.toml"},
    "profile": {"game": "mine/Boxing-Atari2600"},
    "profile-no-fight": {"game": "mine/Boxing-Atari2600", "as_fight": False},
}
"""These are the arguments of `train` that make it read each of the user's own files."""


def furnish(cli):
    """Put the user's own files in the current folder, and ale-py's ROMs in the store."""
    shutil.copytree(HERE / "user", ".", dirs_exist_ok=True)
    roms = Path(ale_py.__file__).with_name("roms")
    cli("roms", "import", *(roms / f"{name}.bin" for name in ("boxing", "pong", "seaquest")))


def log(run, name):
    return [json.loads(line) for line in Path(run, f"{name}.jsonl").read_text().splitlines()]


def task(agent):
    """Describe an agent's task, with a seeded episode that is long enough to earn rewards."""
    spec = retrorig.load_policy(agent, trust_code=True).spec
    limit = 200 if "Atari" in spec.game else 800  # Its episodes are long, and its frames slow.
    with retrorig.make_env(spec.replace(max_episode_steps=limit)) as env:
        env.reset(seed=1)
        actions = random.Random(1)
        rewards = []
        terminated = truncated = False
        while not (terminated or truncated):
            action = int(actions.random() * env.action_space.n)
            observation, reward, terminated, truncated, info = env.step(action)
            rewards.append(float(reward))
        # The environments of f7d2579 do not name their actions, and it has `skip_frames`.
        names = getattr(env, "action_names", spec.actions)
        return {
            "actions": list(names) if spec.actions else int(env.action_space.n),
            "frame_skip": getattr(spec, "frame_skip", None) or spec.skip_frames,
            "max_episode_steps": spec.max_episode_steps,
            "observation_shape": list(env.observation_space.shape),
            "last_observation_mean": round(float(observation.mean(dtype=float)), 4),
            "fight": "damage_dealt" in info["result"],
            "return": round(sum(rewards), 6),
            "steps": len(rewards),
            "ending": "terminated" if terminated else "truncated",
        }


def evaluation(cli, agent):
    summary = json.loads(cli("eval", agent, "--episodes", 2, "--trust-code", "--json"))
    return {key: summary[key] for key in ("mean_return", "action_variety")}


def resumed(run):
    """Resume a run, and return the returns of all its episodes and its last metrics."""
    retrorig.resume(run, steps=200, trust_code=True)
    last = log(run, "metrics")[-1]
    return {
        "returns": [episode["return"] for episode in log(run, "episodes")],
        "metrics": {key: last[key] for key in ("updates", "syncs", "epsilon", "loss", "q")},
    }


def finished(cli, sweep):
    """Finish a sweep, and return the values, scores and task of each of its trials."""
    trials = json.loads(cli("sweep", sweep, "--json"))["trials"]
    return [
        {"values": one["values"], "scores": one["scores"], "task": task(f"{sweep}/trial{n}-seed0")}
        for n, one in enumerate(trials)
    ]


def trained(name, **more):
    """Train briefly by one of the user's files, and return the run's settings without sections."""
    run = retrorig.train(**USERS_SETTINGS[name], **BRIEF, **more, record_best=False, out=name).path
    return dict(_leaves(tomllib.loads((run / "config.toml").read_text())))


def _leaves(table):
    for key, value in table.items():
        yield from _leaves(value) if isinstance(value, dict) else [(key, value)]
