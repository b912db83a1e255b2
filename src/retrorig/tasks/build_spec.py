"""An environment's description with every name resolved, ready to be built in any process."""

from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retrorig.config.rules import Rules
from retrorig.games.catalog import Game
from retrorig.games.integration import Integration

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


@dataclass(frozen=True)
class BuildSpec:
    spec: "EnvSpec"
    """An EnvSpec's fields as a namespace, which spares each worker 10 MB of pydantic."""
    game: Game | None = None
    """The Retro game, or None for a Gymnasium environment."""
    rom: Path | None = None
    integration: Integration | None = None
    rules: Rules | None = None
    """The rules of a fight, or None if the game is not played as one."""
    renders: bool = False
    """Whether a Gymnasium environment will be asked for pictures."""
    labels: bool = False
    """Whether a fighter's observations come with LABELS."""
    habits: bool = False
    """Whether a fighter's results tell of its moves."""
    opponents: tuple["EnvSpec", ...] = ()
    """The spec of each kind of agent that may be a fight's second human player."""

    def changed(self, **settings: Any) -> "BuildSpec":
        vars(spec := copy(self.spec)).update(settings)
        return replace(self, spec=spec)
