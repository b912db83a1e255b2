"""Upgrading a game's profile."""

from typing import Any

from retrorig.config.aliases import setting_name
from retrorig.config.env import TASK
from retrorig.config.profile import HARDWARE, SIZES
from retrorig.store.migrate.settings import Table, renamed, to_version_3


def upgrade_profile(table: Table, version: int) -> Table:
    """Return a profile as version 2 has it, where only [env] sets the task.

    In version 1 any section could set anything. The task becomes the one that was trained on.
    """
    env, train = table.get("env", {}), table.get("train", {})
    if version >= 2 or not _are_tables(env, train):
        return table
    train = dict(train)
    parts = {name: train.pop(name, {}) for name in ("pixels", "gpu", "cpu", "fight")}
    if not _are_tables(*parts.values()):
        return table
    env, train = renamed(env), renamed(train)
    stayed_plain = env.get("as_fight") is False
    parts = {name: renamed(part) for name, part in parts.items()}
    for part in (train, *parts.values()):
        env |= _take(part, TASK | {"obey_scenario", "outer_spaces"})
    for kind in reversed(HARDWARE):
        parts["pixels"] |= _take(parts[kind], set(map(setting_name, parts[kind])) - SIZES)
    if stayed_plain and "actions" in env:  # Then they were buttons too, and not only macros.
        env["no_fight"] = {"actions": env["actions"]}
    return table | {"env": to_version_3(env), "train": train | parts}


def _are_tables(*values: Any) -> bool:
    return all(isinstance(value, dict) for value in values)


def _take(part: Table, names: frozenset[str] | set[str]) -> Table:
    return {key: part.pop(key) for key in list(part) if setting_name(key) in names}
