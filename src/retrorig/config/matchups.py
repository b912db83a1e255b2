"""Asking for fights as people speak of them."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from retrorig.config.env import Name
from retrorig.config.settings import Many, Positive, Settings

CHOOSERS = ("character", "opponent", "difficulty")


def _levels(value: Any) -> Any:
    levels: list[Any] = []
    for one in value if isinstance(value, list | tuple) else [value]:
        if ends := re.fullmatch(r"\s*(\d{1,3})\s*(?:\.\.|-)\s*(\d{1,3})\s*", str(one)):
            low, high = sorted(map(int, ends.groups()))
            levels += range(low, high + 1)
        else:
            levels.append(one)
    return levels


class MatchupConfig(Settings):
    """For fighting games: choosing among the states by who fights in them."""

    character: Annotated[tuple[Name, ...], Many] = ()
    """Whom the agent plays; all means every one. Missing states are made."""
    opponent: Annotated[tuple[Name, ...], Many] = ()
    """Whom it faces; by default all."""
    difficulty: Annotated[tuple[Positive, ...], BeforeValidator(_levels)] = ()
    """Choose each match-up at these levels, such as 3 or 1..8. Missing levels are derived."""
