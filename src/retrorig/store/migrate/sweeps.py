"""Upgrading the file sweep.json."""

from typing import Any


def upgrade_sweep(table: dict[str, Any], version: int, has_opponents: bool) -> dict[str, Any]:
    """Return a sweep as version 2 has it.

    Version 1 scored runs against the CPU even if they were trained `against` other agents. Without
    those scores, the sweep evaluates its finished runs again, and trains none of them anew.
    """
    if version >= 2 or not (has_opponents or "against" in table["lists"]):
        return table
    unscored = {"scores": {}, "stopped_early": False}
    return table | {"trials": [trial | unscored for trial in table["trials"]]}
