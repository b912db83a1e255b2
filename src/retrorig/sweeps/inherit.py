"""What a sweep's new run takes from its earlier ones, so that their scores compare.

Between two runs, the game's files may be edited, and a new release may bring other defaults.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from retrorig.config.env import TASK
from retrorig.config.league import LeagueConfig
from retrorig.config.matchmaking import MatchmakingConfig
from retrorig.config.matchups import MatchupConfig
from retrorig.config.run import Config
from retrorig.store.run import Run

_TASK = TASK | {"self_play", "against", "init_from"}  # These three bear on its defaults.
_STARTS = _TASK | {"states", "eval_states", *MatchupConfig.leaves(), *MatchmakingConfig.leaves()}
_STARTS |= set(LeagueConfig.leaves())
_SEEING = _STARTS | {"layers", "grey", "mirror", "show_move", "side_loss", "algo", "observation"}
_ALL = frozenset(Config.leaves())
_NEVER = {"seed", "out", "device", "threads", "steps", "minutes", "against", "demos"}
Values = Mapping[str, Any]


def inherited(values: Values, earlier: Sequence[tuple[Values, Run]]) -> dict[str, Any]:
    """Return the widest set of settings in which a trial's values agree with an earlier run's."""
    for names in (_ALL, _SEEING, _STARTS, _TASK):
        for others, run in earlier:
            if all(values[name] == others[name] for name in names & values.keys()):
                stored = run.config(trust_code=True).given()
                return {name: stored[name] for name in names - _NEVER if name in stored}
    return {}
