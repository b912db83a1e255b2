"""Which states have two human players, and which agents can share a fight."""

from collections.abc import Sequence

from retrorig.config.env import EnvSpec
from retrorig.config.rules import Rules
from retrorig.errors import InputError
from retrorig.fight.saved import SavedFight
from retrorig.games.catalog import SHIPPED, Game
from retrorig.games.profiles import read_profile
from retrorig.games.states import is_shipped, read_state, state_files, without_tail
from retrorig.records import State
from retrorig.tasks.facts import resolved, retro_game
from retrorig.tasks.opening import OpenGame

CONTROLS = ("game", "actions", "macros", "frame_skip", "max_pool")
"""The settings that both sides of a fight share."""


def humans(rules: Rules, state: State) -> list[int] | None:
    """Return the players that pads control, or None if only playing the state tells."""
    if not rules.ram.human:
        return rules.humans(None, two_players=state.two_players)
    return SavedFight(rules, state.payload).humans if rules.state and state.packed else None


def is_versus(rules: Rules | None, state: State) -> bool:
    return rules is not None and humans(rules, state) == [0, 1]


def takes_pairs(rules: Rules | None, state: State) -> bool:
    return rules is not None and humans(rules, state) in (None, [0, 1])


def take_for_two(game: OpenGame, references: Sequence[str]) -> None:
    """Believe that the states which a user names for two have two players, if RAM cannot tell.

    Those that come with a game are known by their names.
    """
    rules = game.build_spec.rules
    if references and rules and not rules.ram.human:
        for state in game.states.get_all(references):
            if not _comes_with(game.build_spec.game, state):
                game.states.note_for_two(state)


def _comes_with(game: Game | None, state: State) -> bool:
    """Tell whether a state is one of the game's own, or a run's copy of one."""
    if is_shipped(state) or not (game and (path := state_files(game).get(state.name))):
        return is_shipped(state)
    namesake = read_state(path)
    ours, theirs = (without_tail(one.payload, game.console.name) for one in (state, namesake))
    return is_shipped(namesake) and ours == theirs


def versus_states(game: OpenGame, references: Sequence[str]) -> list[State]:
    """Find the named states, which need two human players, or else the game's first such."""
    build_spec, library = game.build_spec, game.states
    assert build_spec.game
    if references:
        take_for_two(game, references)
        states = library.get_all(references)
        if alone := [state.name for state in states if not is_versus(build_spec.rules, state)]:
            raise InputError(
                f"These states do not have two human players: {', '.join(alone)}. Name one that "
                "has, such as Dojo's versus."
            )
        return list({state.name: state for state in states}.values())
    files = state_files(build_spec.game)
    # A match-up that is made later must not take the place of a state that came with the game.
    for name in sorted(files, key=lambda name: not files[name].is_relative_to(SHIPPED)):
        try:
            if is_versus(build_spec.rules, state := library.get(name)):
                return [state]
        except InputError:  # That is reported to whoever names it.
            continue
    raise InputError(
        f"No state of {build_spec.game.name} has two human players, as far as its profile's "
        "ram.human and [fight.state] tell. Save one with F2 in `retrorig play`, and name it."
    )


def check_two_sided(spec: EnvSpec, who: str = "") -> None:
    """Refuse an environment in which two agents cannot fight. None of its code is imported."""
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
    if not resolved(spec).as_fight:
        raise InputError(
            f"{whose}{spec.game} is played with as_fight off, so it has no two sides. Train an "
            "agent with --as-fight."
        )


def controls(spec: EnvSpec) -> dict[str, object]:
    settings = resolved(spec).flat()
    return {name: settings[name] for name in CONTROLS}


def check_same_controls(spec: EnvSpec, other: EnvSpec, who: str, whom: str) -> None:
    ours, theirs = controls(spec), controls(other)
    if differing := [name for name in CONTROLS if ours[name] != theirs[name]]:
        raise InputError(
            f"{who} cannot fight {whom}: they differ in {', '.join(differing)}. Both sides of a "
            "fight share those, so train them alike."
        )
