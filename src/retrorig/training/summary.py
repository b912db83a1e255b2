"""What a run says and records of its choices as it starts."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from retrorig.agents.agent import Network
from retrorig.agents.devices import pick_device, uses_bfloat16
from retrorig.agents.fused.choice import describe_path, why_not_fused
from retrorig.config.run import Config
from retrorig.observations import FEATURES, RAM, picture_shape, unlabelled
from retrorig.pool.protocol import EnvInfo
from retrorig.tasks.matchups import describe_starts
from retrorig.tasks.opening import OpenGame
from retrorig.user_code import code_name

_LIBRARIES = ("retrorig", "torch", "numpy", "gymnasium", "stable-retro")
_MOST_LISTED = 6


def setup(config: Config, network: Network) -> dict[str, Any]:
    """Return the versions in use, and the device, precision and learner that were chosen."""
    device = pick_device(config.device)
    mixed = why_not_fused(network) and uses_bfloat16(config.learner.precision, device)
    libraries = [*_LIBRARIES, *["ale-py"] * config.env.game.startswith("ALE/")]
    versions = {"python": platform.python_version()} | {name: version(name) for name in libraries}
    return {
        "device": str(device),
        "precision": "bfloat16" if mixed else "float32",
        "learner": describe_path(network),
        "versions": versions,
    }


def summary(
    config: Config, game: OpenGame, env_info: EnvInfo, network: Network, moves: Sequence[str] = ()
) -> str:
    """Say in a few lines what the run will play, and how it will learn that."""
    learner = config.learner
    names = env_info.action_names
    used = setup(config, network)
    skip = config.env.frame_skip
    starts = "match-ups" if config.env.as_fight else "starts"
    rows = {
        starts: _listed(describe_starts(config, game), "; "),
        "actions": f"{len(names)}, with a frame skip of {skip}: {_listed(names, ' | ')}",
        **({"specials": _listed(list(moves), " ")} if moves else {}),
        "reward": _reward(config, game),
        "sees": _view(config, env_info),
        "network": f"{code_name(learner.network)}, trained by {learner.algo}",
        "learner": used["learner"],
        "device": f"{used['device']} in {used['precision']}, with {config.workers} workers",
    }
    lines = (f"  {title + ':':11}{text}" for title, text in rows.items())
    return "\n".join([f"Training on {config.env.game}", *lines])


def describe_change(change: tuple[str, list[Any]]) -> str:
    name, values = change
    as_lists = (one if isinstance(one, list) else [one] for one in values)
    shown = ([f"{x:,}" if isinstance(x, int) else str(x) for x in one] for one in as_lists)
    old, new = (_listed(one, ", ") or "empty" for one in shown)
    return f"{name} is now {new}, and was {old}."


def _listed(names: list[str] | tuple[str, ...], separator: str) -> str:
    if len(names) <= _MOST_LISTED:
        return separator.join(names)
    return f"{separator.join(names[:_MOST_LISTED])} and {len(names) - _MOST_LISTED} more"


def _reward(config: Config, game: OpenGame) -> str:
    env, fight, integration = config.env, config.env.fight, game.build_spec.integration
    if env.reward:
        text = code_name(env.reward)
    elif not integration:
        text = "the environment's"
    elif env.as_fight and not (integration.users_own and integration.payees):
        taken = fight.dealt_weight if fight.zero_sum else fight.taken_weight
        text = (
            f"{fight.dealt_weight:g} for a whole bar of damage dealt, {-taken:g} for one taken, "
            f"{fight.round_weight:g} for a round"
        )
    else:
        text = f"that of {integration.scenario_path.name}"
    text += ", clipped to its sign" * env.clip_rewards
    return text + ", then your wrappers" * bool(env.wrappers)


def _view(config: Config, env_info: EnvInfo) -> str:
    env = config.env
    shapes = unlabelled(env_info.shapes)
    parts = []
    if picture := picture_shape(shapes):
        channels, height, width = picture
        colours = {1: "grey", 3: "colour"}.get(channels, f"{channels} channels")
        drawn = {"all": "the screen", "sprites": "sprites alone"}.get(env.layers, env.layers)
        drawn += ", cropped" * bool(env.crop) + ", mirrored to face right" * env.fight.mirror
        parts.append(f"{drawn}, at {height}x{width} in {colours}")
    units = {RAM: "bytes of RAM", FEATURES: "numbers"}
    parts += [f"{shapes[name][0]:,} {unit}" for name, unit in units.items() if name in shapes]
    stacked = f", in stacks of {env.frame_stack}" if env.frame_stack > 1 else ""
    return " and ".join(parts) + stacked
