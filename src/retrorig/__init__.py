"""Train agents on fighting games and other retro games.

The names in `__all__` are the whole public API. They load on first use, because every worker
imports this package and should pay only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from retrorig.adapters import as_gymnasium, as_sb3, make_parallel_env
    from retrorig.authoring.ram import search_ram
    from retrorig.config.env import EnvSpec
    from retrorig.config.run import Config
    from retrorig.envs.single import make_env
    from retrorig.errors import InputError, RetrorigError, WorkerError
    from retrorig.evaluation.evaluate import evaluate
    from retrorig.evaluation.policy import load_policy
    from retrorig.interfaces import Matchmaker
    from retrorig.pool.master import WorkerPool
    from retrorig.records import Step
    from retrorig.report.making import make_report
    from retrorig.report.video import make_video
    from retrorig.training.preset import preset
    from retrorig.training.train import resume, train

__all__ = [
    "Config",
    "EnvSpec",
    "InputError",
    "Matchmaker",
    "RetrorigError",
    "Step",
    "WorkerError",
    "WorkerPool",
    "as_gymnasium",
    "as_sb3",
    "evaluate",
    "load_policy",
    "make_env",
    "make_parallel_env",
    "make_report",
    "make_video",
    "preset",
    "resume",
    "search_ram",
    "train",
]

_HOMES = {
    "Config": "config.run",
    "EnvSpec": "config.env",
    "InputError": "errors",
    "Matchmaker": "interfaces",
    "RetrorigError": "errors",
    "Step": "records",
    "WorkerError": "errors",
    "WorkerPool": "pool.master",
    "as_gymnasium": "adapters",
    "as_sb3": "adapters",
    "make_parallel_env": "adapters",
    "evaluate": "evaluation.evaluate",
    "load_policy": "evaluation.policy",
    "make_env": "envs.single",
    "make_report": "report.making",
    "make_video": "report.video",
    "preset": "training.preset",
    "resume": "training.train",
    "search_ram": "authoring.ram",
    "train": "training.train",
}

for _name, _settings in {"Dojo": {"game": "Dojo-Genesis"}, "Game": {}}.items():
    gymnasium.register(
        f"retrorig/{_name}-v0",
        entry_point="retrorig.adapters.registered:RetroEnv",
        vector_entry_point="retrorig.adapters.registered:make_vector",
        kwargs=_settings,
    )


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'retrorig' has no attribute {name!r}")
    return getattr(import_module(f"retrorig.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
