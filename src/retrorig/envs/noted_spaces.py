"""A note of the settings on an observation space, which other learners save with their models."""

from pathlib import Path
from typing import Any

from gymnasium import spaces

from retrorig.config.env import EnvSpec
from retrorig.user_code import code_name

_NOTE = "retrorig_settings"
_FORMAT_VERSION = 1


def with_note(space: spaces.Space, spec: EnvSpec) -> spaces.Space:
    """Note a spec on a space. Models are shared, so the note holds no path and no code."""
    settings = {name: value for name, value in spec.flat().items() if name != "integration"}
    settings["wrappers"] = [code_name(wrapper) for wrapper in spec.wrappers]
    settings |= {n: code_name(settings[n]) for n in ("factory", "reward") if settings.get(n)}
    settings["game"] = Path(spec.game).name if Path(spec.game).is_absolute() else spec.game
    if "/" in spec.scenario:
        del settings["scenario"]
    vars(space)[_NOTE] = {"format_version": _FORMAT_VERSION, "settings": settings}
    return space


def noted_settings(space: spaces.Space) -> dict[str, Any]:
    """Return the settings that are noted on a space, or nothing."""
    note = getattr(space, _NOTE, {})
    return dict(note["settings"]) if note.get("format_version") == _FORMAT_VERSION else {}
