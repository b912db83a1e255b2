"""Finding the states that a run's settings refer to, and settling what depends on them."""

from collections.abc import Sequence
from itertools import pairwise

from retrorig.config.rules import Rules
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.fight.saved import SavedFight
from retrorig.records import State
from retrorig.tasks.opening import OpenGame
from retrorig.tasks.versus import is_versus, versus_states

_CPU_SHARE = 0.25


def with_versus_apart(config: Config, game: OpenGame) -> Config:
    """For a new league: two-player states move from `states` to `versus_states`."""
    solo, versus = list[str](), list[str]()
    for reference in config.states:
        kinds = {
            is_versus(game.build_spec.rules, state) for state in game.states.get_all([reference])
        }
        if len(kinds) > 1:
            raise InputError(
                f"{reference} means both two-player states and states against the CPU. Name the "
                "two kinds apart."
            )
        (versus if True in kinds else solo).append(reference)
    if versus and config.matchmaking.weights:
        raise InputError(
            "In a league, weights are for the states against the CPU. Name the two-player ones as "
            "versus_states, and set cpu_share."
        )
    if (share := config.league.cpu_share) is None:
        share = _CPU_SHARE if solo or config.matchmaking.stages else 0
    versus = [*config.league.versus_states, *versus]
    return config.replace(states=solo, versus_states=versus, cpu_share=share)


def with_named_states(config: Config, game: OpenGame) -> tuple[Config, dict[str, State]]:
    """The config with globs, ranges and paths as names and its matchmaker settled; the states."""
    settings, rules, found = config.matchmaking, game.build_spec.rules, dict[str, State]()

    def note(states: Sequence[State]) -> list[str]:
        found.update({state.name: state for state in states})
        return [state.name for state in states]

    def names(references: Sequence[str]) -> list[str]:
        return note(game.states.get_all(references))

    stages = [{"from_step": s.from_step, "states": names(s.states)} for s in settings.stages]
    staged = list(found)
    states = names(config.states) if config.states or not stages else staged
    if stages and set(states) != set(staged):
        raise InputError("With stages, the states are those of the stages. Leave states out.")
    if settings.weights and len(settings.weights) != len(config.states):
        raise InputError(
            f"There are {len(settings.weights)} weights for {len(config.states)} entries of "
            "states. Give one for each."
        )
    pairs = zip(config.states, settings.weights, strict=False)
    weights = [weight for reference, weight in pairs for _ in names([reference])]
    kind: str = settings.matchmaker
    if kind == "auto":
        written_out = len(states) <= min(config.workers, max(1, len(config.states)))
        by_list = "fixed" if written_out else _for_a_set([found[n] for n in states], rules)
        kind = "stages" if stages else "weighted" if weights else by_list
    if kind == "ladder" and not rules and settings.win_return is None:
        raise InputError(
            f"{config.env.game} has no winners. For a ladder, set win_return to the return that "
            "counts as a win."
        )
    held_out = names(config.eval_states) if config.eval_states else []
    changes = {"states": states, "eval_states": held_out, "stages": stages, "weights": weights}
    if config.league.active:
        changes["versus_states"] = note(versus_states(game, config.league.versus_states))
    return config.replace(matchmaker=kind, **changes), found


def _for_a_set(states: Sequence[State], rules: Rules | None) -> str:
    """The ladder learns fastest, but it never reaches most of a set that is not in order."""
    if not (rules and rules.levels and all(state.packed for state in states)):
        return "weighted"
    levels = (SavedFight(rules, state.payload).difficulty or 0 for state in states)
    return "ladder" if all(easier < harder for easier, harder in pairwise(levels)) else "weighted"
