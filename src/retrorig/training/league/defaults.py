"""Filling in what the user left out of a league's settings."""

from retrorig.config.run import Config
from retrorig.envs.resolve import resolve
from retrorig.envs.shelf import StateShelf
from retrorig.envs.versus import check_two_sided, is_versus
from retrorig.errors import InputError

_CPU_SHARE = 0.25


def with_league_defaults(config: Config, states_named: bool) -> Config:
    """Two-player states move from `states` to `versus_states`, and the agent takes either side."""
    check_two_sided(config.env)
    plan = resolve(config.env)[1]
    shelf, solo, versus = StateShelf(plan.game), list[str](), list[str]()
    for reference in config.states:
        kinds = {is_versus(plan.rules, state) for state in shelf.get_all([reference])}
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
    share = config.league.cpu_share
    if share is None:
        share = _CPU_SHARE if config.matchmaking.stages or (solo and states_named) else 0
    side = config.env.fight.side
    return config.replace(
        states=solo,
        versus_states=[*config.league.versus_states, *versus],
        cpu_share=share,
        side="either" if side == "auto" else side,
    )
