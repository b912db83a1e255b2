"""A game's variables, scenario and scripts, checked and ready for the core in any process."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Integration:
    data_path: Path
    scenario_path: Path
    data: dict = field(repr=False)
    scenario: dict = field(repr=False)
    """Without its `scripts`, which `script` runs."""
    script: str | None = field(repr=False)
    watched: tuple[str, ...]
    scripts: tuple[str, ...] = ()
    """The names of the scenario's scripts."""
    for_show: frozenset[str] = frozenset()
    """The variables that are stable-retro's own and decide nothing. A few lie outside RAM."""
    users_own: bool = False
    """Whether the user named this scenario or wrote it, so that it counts on a fighter too."""

    @property
    def payees(self) -> int:
        """How many players the scenario has a reward for."""
        return len(self.scenario["rewards"]) or int(bool(self.scenario.get("reward")))

    @property
    def needed(self) -> dict[str, dict]:
        """The variables that must lie in RAM."""
        return {name: one for name, one in self.data["info"].items() if name not in self.for_show}
