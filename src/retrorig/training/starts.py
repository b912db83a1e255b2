"""Finding the states that a run's settings refer to, and settling what depends on them."""

from collections.abc import Sequence
from itertools import pairwise

from retrorig.config.rules import Rules
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.games.catalog import SHIPPED, STOCK
from retrorig.games.states import default_state, state_files
from retrorig.records import State
from retrorig.tasks.matchups import (
    SIDES,
    asks_for_both_sides,
    by_level,
    by_matchup,
    check_sides,
    is_made,
    meets_cpu,
    read_fight,
)
from retrorig.tasks.opening import OpenGame
from retrorig.tasks.versus import is_versus, take_for_two, versus_states

_CPU_SHARE = 0.25


def with_versus_apart(config: Config, game: OpenGame) -> Config:
    """Move a new league's two-player states from `states` to `versus_states`."""
    solo: list[str] = []
    versus: list[str] = []
    take_for_two(game, config.league.versus_states)
    if config.league.cpu_share == 0 and not config.league.versus_states:
        take_for_two(game, config.states)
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
    if not (share or solo or config.matchmaking.stages or _starts_with_a_fight(game)):
        solo = [state.reference for state in versus_states(game, versus)]
    return config.replace(states=solo, versus_states=versus, cpu_share=share)


def _starts_with_a_fight(game: OpenGame) -> bool:
    """Tell whether the default state is sure to serve for evaluations. A user's may be a menu."""
    retro = game.build_spec.game
    assert retro
    name = default_state(retro)
    path = state_files(retro).get(name)
    return bool(path and (is_made(name) or {STOCK, SHIPPED} & set(path.parents)))


def with_named_states(config: Config, game: OpenGame) -> tuple[Config, dict[str, State]]:
    """Turn globs, ranges and paths into names, and settle the matchmaker. Return the states too."""
    settings = config.matchmaking
    rules = game.build_spec.rules
    found: dict[str, State] = {}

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
    if kind == "curriculum" and not (held_out or config.league.against):
        hardest = [ladder[-1] for ladder in by_level(game.states, rules, states)]
        held_out = hardest if len(hardest) < len(set(states)) else []
    if meets_cpu(config):
        _check_side(config, game, [found[name] for name in states], [found[n] for n in held_out])
    changes = {"states": states, "eval_states": held_out, "stages": stages, "weights": weights}
    if config.league.active:
        changes["versus_states"] = note(versus_states(game, config.league.versus_states))
    return config.replace(matchmaker=kind, **changes), found


def _check_side(
    config: Config, game: OpenGame, played: Sequence[State], held_out: Sequence[State]
) -> None:
    side = config.env.fight.side
    retro = game.build_spec.game
    rules = game.build_spec.rules
    if retro and rules and (side in SIDES or asks_for_both_sides(config)):
        states = [*played, *held_out] if side in SIDES else played
        check_sides(retro, [read_fight(rules, state) for state in states], side)


def _for_a_set(states: Sequence[State], rules: Rules | None) -> str:
    """Return the ladder for one match-up at rising levels, and the curriculum for several."""
    if not (rules and rules.levels):
        return "weighted"
    ladders = by_matchup(fights := [read_fight(rules, state) for state in states]).values()
    if len(ladders) > 1:
        has_levels = any(alike[0].level < alike[-1].level for alike in ladders)
        return "curriculum" if has_levels else "weighted"
    return "ladder" if all(low.level < high.level for low, high in pairwise(fights)) else "weighted"
