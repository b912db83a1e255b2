"""The kinds of opponent that a fight is drawn for."""

from collections.abc import Sequence
from dataclasses import replace

from retrorig.config.env import EnvSpec
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.opening import as_namespace

_PIPELINE_SETTINGS = (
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


def opponent_key(spec: EnvSpec) -> str:
    """Return a key that is equal for agents that get the same frames, before any stacking."""
    settings = [getattr(spec, name) for name in _PIPELINE_SETTINGS] + [
        dict(vars(spec.fight), side=None)
    ]
    return repr([*settings, spec.wrappers, spec.reward])


def with_opponents(build_spec: BuildSpec, specs: Sequence[EnvSpec]) -> BuildSpec:
    """Add one opponent of each kind to a build spec. The specs must be resolved."""
    return replace(
        build_spec,
        opponents=tuple({opponent_key(spec): as_namespace(spec) for spec in specs}.values()),
    )
