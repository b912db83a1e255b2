"""The settings that a resume may change, and those that a longer budget changes by itself."""

from typing import Any

from retrorig.buffers.sizing import sized_to_budget
from retrorig.config.budget import chosen_smaller, stated_steps
from retrorig.config.run import CHANGEABLE, Config
from retrorig.config.settings import refuse
from retrorig.errors import InputError
from retrorig.observations import Shapes
from retrorig.tasks.matchups import meets_cpu


def starts_of(config: Config) -> dict[str, Any]:
    """Return the settings that a matchmaker's state depends on, as a checkpoint holds them."""
    settings = config.matchmaking
    lists = {"states": list(config.states), "weights": list(settings.weights)}
    return lists | {"matchmaker": settings.matchmaker}


def checked_changes(settings: dict[str, Any]) -> dict[str, Any]:
    changes = Config(**settings).given()
    if fixed := [name for name in changes if name not in CHANGEABLE]:
        raise InputError(
            f"A resume cannot change {', '.join(fixed)}. It can change {', '.join(CHANGEABLE)}. "
            "For anything else, start from this run's network with `train --init-from`."
        )
    return changes


def with_changes(
    stored: Config, extended: Config, changes: dict[str, Any], shapes: Shapes | None, hardware: str
) -> Config:
    """Return the config of a resume, given the `stored` one with its new stops as `extended`."""
    config = (_open_to_new_states(extended) if "states" in changes else extended).replace(**changes)
    fixed = {*changes, *chosen_smaller(stored)}
    if stored.learner.backward_update:  # Its oldest episodes would lack their first steps.
        fixed.add("buffer_size")
        if "buffer_size" in changes:
            raise InputError("A run with backward_update cannot change its buffer_size.")
    refuse(config.faults())
    # Not by the budget: a stored run that only its score stops may have a short run's amounts.
    is_longer = stated_steps(config) > stated_steps(stored)
    return sized_to_budget(config, fixed, shapes, hardware) if is_longer else config


def _open_to_new_states(config: Config) -> Config:
    """Leave open again whatever followed from the earlier states."""
    kind = config.matchmaking.matchmaker
    if kind in ("stages", "recording"):
        raise InputError(f"The {kind} matchmaker has its own states. Use `retrorig assign`.")
    if not meets_cpu(config):
        raise InputError("This run has cpu_share = 0, so it plays none of its states.")
    if kind == "curriculum" and set(config.eval_states) <= set(config.states):
        config = config.replace(eval_states=())
    return config.replace(matchmaker="adaptive" if kind == "adaptive" else "auto", weights=())
