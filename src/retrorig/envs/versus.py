"""Which states have two human players, and which agents can share a fight."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from retrorig.config.env import EnvSpec
from retrorig.config.rules import Rules
from retrorig.envs.plan import Plan
from retrorig.envs.resolve import OpenGame, plain, resolve, retro_game
from retrorig.errors import InputError
from retrorig.fight.saved import SavedFight
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.games.states import State, state_files

CONTROLS = ("game", "actions", "macros", "frame_skip", "max_pool")
"""The settings that both sides of a fight share."""
_SEEING = (
    "layers",
    "reaction_frames",
    "crop",
    "grey",
    "resize",
    "size",
    "blank_probability",
    "clip_rewards",
    "buttons",
)


def humans(rules: Rules, state: State) -> list[int] | None:
    """The players that pads control, or None if only playing the state tells."""
    if not rules.ram.human:
        return rules.humans(None, state.name)
    return SavedFight(rules, state.payload).humans if rules.state and state.packed else None


def is_versus(rules: Rules | None, state: State) -> bool:
    return rules is not None and humans(rules, state) == [0, 1]


def takes_pairs(rules: Rules | None, state: State) -> bool:
    return rules is not None and humans(rules, state) in (None, [0, 1])


def versus_states(game: OpenGame, references: Sequence[str]) -> list[State]:
    """Those named, which must have two human players; by default the game's first that has."""
    plan, library = game.plan, game.states
    assert plan.game
    if references:
        states = library.get_all(references)
        if alone := [state.name for state in states if not is_versus(plan.rules, state)]:
            raise InputError(
                f"These states do not have two human players: {', '.join(alone)}. Name one that "
                "has, such as Dojo's versus."
            )
        return list({state.name: state for state in states}.values())
    for name in state_files(plan.game):
        try:
            if is_versus(plan.rules, state := library.get(name)):
                return [state]
        except InputError:  # That is reported to whoever names it.
            continue
    raise InputError(
        f"No state of {plan.game.name} has two human players, as far as its profile's ram.human "
        "and [fight.state] tell. Save one with F2 in `retrorig play`, and name it. If the profile "
        "has no ram.human, put .2P in its name."
    )


def check_two_sided(spec: EnvSpec, who: str = "") -> Game:
    """Nothing of the spec's code is imported."""
    whose = f"{who}: " if who else ""
    game = retro_game(spec)
    if not (game and read_profile(game).fight):
        raise InputError(
            f"{whose}{spec.game} has no fighter's profile, so it has no two sides. Use a fighting "
            "game, such as Dojo-Genesis."
        )
    if spec.raw or spec.episodic_life or spec.fire_on_reset:
        raise InputError(
            f"{whose}raw, episodic_life and fire_on_reset act on one player. Leave them out."
        )
    if spec.as_fight is False:
        raise InputError(
            f"{whose}{spec.game} is played with as_fight off, so it has no two sides. Train an "
            "agent with --as-fight."
        )
    return game


def as_fight(spec: EnvSpec) -> EnvSpec:
    check_two_sided(spec)
    return spec.replace(as_fight=True)


def either_side(spec: EnvSpec) -> str:
    """The side for an agent that could take both: either, unless a scenario pays only the left."""
    game = retro_game(spec)
    assert game
    integration = read_integration(game, spec.scenario)
    obeyed = integration.users_own and spec.fight.obey_scenario and not spec.reward
    if not (obeyed and integration.payees == 1):
        return "either"
    warnings.warn(
        f"{integration.scenario_path} pays player 1 alone, so the agent stays on the left. To "
        "play both sides, give it a list of two `rewards`, or use a reward function.",
        stacklevel=1,
    )
    return "left"


def controls(spec: EnvSpec) -> dict[str, object]:
    stated = resolve(as_fight(spec))[0].flat()
    return {name: stated[name] for name in CONTROLS}


def check_same_controls(spec: EnvSpec, other: EnvSpec, who: str, whom: str) -> None:
    ours, theirs = controls(spec), controls(other)
    if differing := [name for name in CONTROLS if ours[name] != theirs[name]]:
        raise InputError(
            f"{who} cannot fight {whom}: they differ in {', '.join(differing)}. Both sides of a "
            "fight share those, so train them alike."
        )


def view_key(spec: EnvSpec) -> str:
    """Agents with equal keys are shown the same frames. Stacking them is the master's job."""
    settings = [getattr(spec, name) for name in _SEEING] + [dict(vars(spec.fight), side=None)]
    return repr([*settings, spec.wrappers, spec.reward, spec.outer_spaces])


def with_views(plan: Plan, specs: Sequence[EnvSpec]) -> Plan:
    """The specs have their game's defaults filled in."""
    return replace(plan, views=tuple({view_key(spec): plain(spec) for spec in specs}.values()))
