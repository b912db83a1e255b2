"""Stable-Baselines3's models: their files, and the settings that they were trained with."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gymnasium import spaces

from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.envs.noted_spaces import noted_settings
from retrorig.errors import InputError, needing_extra
from retrorig.games.catalog import name_key
from retrorig.games.roms import ZIP_ERRORS
from retrorig.observations import as_public
from retrorig.pool.isolated import probe
from retrorig.pool.protocol import EnvInfo
from retrorig.tasks.facts import retro_game
from retrorig.tasks.opening import open_game
from retrorig.tasks.versus import controls
from retrorig.user_code import described

_MODES = {
    spaces.MultiBinary: "filtered",
    spaces.Discrete: "discrete",
    spaces.MultiDiscrete: "multi_discrete",
}
# Only learning needs these, and they are functions that another Python may fail to unpickle.
_SCHEDULES = ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")


def is_model_file(reference: Any) -> bool:
    if isinstance(reference, str | os.PathLike):
        with suppress(*ZIP_ERRORS):
            path = Path(reference).expanduser()
            if path.is_file():
                with zipfile.ZipFile(path) as archive:
                    return {"data", "policy.pth"} <= set(archive.namelist())
    return False


def read_model(path: Path, trust_code: bool) -> Any:
    """Return the policy in a file that `model.save` wrote, whichever algorithm trained it."""
    if not trust_code:
        raise InputError(
            f"{path} is a Stable-Baselines3 model, and loading one runs whatever code is pickled "
            "in it. If you trust it, add --trust-code, or in Python trust_code=True."
        )
    with needing_extra("A Stable-Baselines3 model", "sb3", "stable_baselines3"):
        from stable_baselines3.common.save_util import load_from_zip_file
    try:
        saved: Any = load_from_zip_file(path, True, dict.fromkeys(_SCHEDULES), "cpu")
        data, weights, _ = saved
        policy = data["policy_class"](
            data["observation_space"], data["action_space"], lambda _: 0.0, **data["policy_kwargs"]
        )
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # Unpickling can raise anything.
        raise InputError(
            f"{path} cannot be loaded: {described(error)}. Get a whole copy, and install the "
            "packages and modules that it was trained with."
        ) from None
    return policy


def file_settings(model: Any, game: EnvSpec | None, is_opponent: bool) -> dict[str, Any]:
    """Return what a model's file tells of its environment, on the `game` that it is to play.

    One from our environments has its settings noted. Another's has only its pictures' shape.
    """
    noted = noted_settings(model.observation_space)
    if game and noted and name_key(Path(game.game).name) != name_key(noted["game"]):
        return noted
    place = {"game": game.game, "integration": game.integration} if game else {}
    if noted:
        return noted | place
    shared = controls(game) if game and is_opponent else {}
    if (shape := model.observation_space.shape) and len(shape) == 3:
        shared |= {"size": shape[1:], "grey": shape[0] % 3 != 0}
    return shared | place


def fitting_settings(model: Any, config: Config, stated: Mapping[str, Any]) -> dict[str, Any]:
    """Return the padding, the action mode and the stack that suit a model, unless `stated`."""
    if not any(kind.__module__.startswith("stable_baselines3") for kind in type(model).__mro__):
        return {}
    noted = noted_settings(model.observation_space)
    padding = noted.get("stack_padding", "zeros" if _may_be_stacked_by_sb3(model) else "repeat")
    found: dict[str, Any] = {"stack_padding": padding}
    for changes in () if noted else _action_settings(model.action_space, config.env, stated):
        with suppress(InputError):  # A misfit is reported by whatever plays the model.
            env_info = _probed(config.replace(**changes))
            if env_info.action_space == model.action_space:
                found |= changes | _depth(model.observation_space, as_public(env_info.shapes))
                break
    return {name: value for name, value in found.items() if name not in stated}


def _may_be_stacked_by_sb3(model: Any) -> bool:
    """Tell by its environment whether a model had a VecFrameStack. Without one, most have."""
    from stable_baselines3.common.vec_env import VecFrameStack, is_vecenv_wrapped

    env = getattr(model, "env", None)
    return env is None or is_vecenv_wrapped(env, VecFrameStack)


def _action_settings(space: Any, spec: EnvSpec, stated: Mapping[str, Any]) -> Iterator[dict]:
    """Yield the changes that could give a game such actions, the least first."""
    yield {}
    if type(space) in _MODES and retro_game(spec):
        mode = {} if "buttons" in stated else {"buttons": _MODES[type(space)]}
        yield mode
        if "players" not in stated:
            yield mode | {"players": 2}


def _probed(config: Config) -> EnvInfo:
    game = open_game(config.env)
    return probe(game.build_spec, game.states.get_all(config.states)[0], config.deadline_seconds)


def _depth(space: Any, frame: Any) -> dict[str, int]:
    """Return how many such frames make one of the space's observations, if that is clear."""
    if not (space.shape and isinstance(frame, tuple) and space.shape[1:] == frame[1:]):
        return {}
    depth, rest = divmod(space.shape[0], frame[0])
    return {} if rest else {"frame_stack": depth}
