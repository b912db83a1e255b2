"""Settings as others may see them: with no path of the user's."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from retrorig.config.env import CROP_ONLY
from retrorig.files import free_name

_PATHS = {"out", "init_from", "demos", "against", "scenario", "integration"}
_PATHS |= {"states", "eval_states", "versus_states"}


def without_paths(*runs: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return each run's settings with every path cut to its last part. ALE/Pong-v5 is no path.

    Paths that differ get names that differ, so that the runs can still be told apart.
    """
    names = defaultdict[str, dict[str, str]](dict)

    def cut(setting: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: cut(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [cut(setting, item) for item in value]
        if not isinstance(value, str) or not (setting in _PATHS or value.startswith(("/", "~"))):
            return value
        path = value.removeprefix(CROP_ONLY)
        known = names[setting]
        if path not in known:
            known[path] = free_name(PurePath(path).name, known.values())
        return value.removesuffix(path) + known[path]

    return [cut("", settings) for settings in runs]
