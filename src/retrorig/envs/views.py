"""The kinds of opponent that a fight is drawn for."""

from collections.abc import Sequence
from dataclasses import replace

from retrorig.config.env import EnvSpec
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.opening import as_namespace

_SEEING = (
    "observation",
    "layers",
    "reaction_frames",
    "crop",
    "grey",
    "resize",
    "size",
    "blank_probability",
    "clip_rewards",
    "buttons",
)


def view_key(spec: EnvSpec) -> str:
    """Agents with equal keys are shown the same frames. Stacking them is the master's job."""
    settings = [getattr(spec, name) for name in _SEEING] + [dict(vars(spec.fight), side=None)]
    return repr([*settings, spec.wrappers, spec.reward])


def with_views(build_spec: BuildSpec, specs: Sequence[EnvSpec]) -> BuildSpec:
    """The specs have their game's defaults filled in."""
    return replace(
        build_spec, views=tuple({view_key(spec): as_namespace(spec) for spec in specs}.values())
    )
