"""Looking at states, importing them, and deriving new ones. None of it needs the ROM."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from retrorig.config.env import EnvSpec
from retrorig.config.matchups import MatchupConfig
from retrorig.errors import InputError
from retrorig.fight.saved import SavedFight
from retrorig.files import natural_order
from retrorig.games.catalog import Game, all_games, find_game
from retrorig.games.profiles import read_profile
from retrorig.games.states import POWER_ON, is_shipped, read_state, state_files, write_state
from retrorig.pool.isolated import try_states
from retrorig.records import State
from retrorig.roster.choosing import made_and_chosen
from retrorig.tasks.opening import bare_build_spec, open_game
from retrorig.tasks.provenance import Provenance
from retrorig.tasks.state_library import StateLibrary


def locate(reference: str, game_name: str | None) -> tuple[Game, State]:
    """Return a state and its game, which is worked out from the state if it is not named."""
    game = find_game(game_name) if game_name else _game_of(reference)
    return game, StateLibrary(game).get(reference)


def locate_start(reference: str | None, game_name: str | None) -> tuple[Game, State]:
    """Return a state and its game, either of which may be left to its default."""
    if reference is None or reference == POWER_ON:
        game = find_game(game_name or EnvSpec().game)
        return game, StateLibrary(game).get(reference)
    return locate(reference, game_name)


def _game_of(reference: str) -> Game:
    for name in dict.fromkeys([reference, reference.rpartition("@")[0] or reference]):
        for path in (Path(name).expanduser(), Path(f"{name}.state").expanduser()):
            if path.is_file():
                if game := Provenance().guess(read_state(path)):
                    return game
                raise InputError(f"Nothing in {path} tells its game. Name that with --game.")
        name = name.removesuffix(".state").lower()
        games = [g for g in all_games().values() if name in map(str.lower, state_files(g))]
        likely = [game for game in games if game.name == EnvSpec().game] or games
        if len(likely) == 1:
            return likely[0]
        if games:
            raise InputError(f"{len(games)} games have a state {name!r}. Name one with --game.")
    raise InputError(
        f"There is no file {reference}, and no game has a state of that name. "
        "`retrorig states list` shows the names."
    )


def describe(game: Game, state: State) -> dict[str, Any]:
    found = {"name": state.name, "path": str(state.path), "game": game.name}
    rules = read_profile(game).fight
    if rules and rules.state and state.packed:
        return found | SavedFight(rules, state.payload, two_players=state.two_players).describe()
    return found | dict.fromkeys(("difficulty", "p1", "p2"))


def list_states(game: Game) -> list[dict[str, Any]]:
    """A state that cannot be used is listed with its `error`."""
    rows = []
    library = StateLibrary(game)
    files = state_files(game)
    for name in sorted(files, key=natural_order):
        try:
            rows.append(describe(game, library.get(name)))
        except InputError as error:
            path = str(files[name])
            rows.append({"name": name, "path": path, "game": game.name, "error": str(error)})
    return rows


def list_fitting(games: Sequence[Game], wanted: MatchupConfig, side: str) -> list[dict[str, Any]]:
    """Describe the chosen states. Of several games, only those count that have such fights."""
    rows = []
    faults = []
    for game in [game for game in games if read_profile(game).fight] or games:
        try:
            chosen = StateLibrary(game).get_all(made_and_chosen(game, wanted, side=side))
            rows += [describe(game, state) for state in chosen]
        except InputError as error:
            faults.append(str(error))
    if not rows:
        raise InputError("\n".join(faults))
    return rows


def games_with_states() -> list[Game]:
    """Return the games that are ready to run, and the fighters whose states name characters."""
    games = (game for _, game in sorted(all_games().items()) if game.core)
    return [g for g in games if g.rom or ((rules := read_profile(g).fight) and rules.ram.character)]


def import_state(path: Path, game_name: str | None, force: bool) -> Path:
    """Check a state, on the emulator too if the ROM is there, and copy it into the store."""
    read_state(path)
    game, state = locate(str(path.resolve()), game_name)
    target = game.store_folder / f"{state.name}.state"
    if game.rom:
        try_states(bare_build_spec(game), [state])
        _warn_unless_trainable(game, [state])
    else:
        _check_length(game, state)
    return write_state(target, state.payload, game, force, two_players=state.two_players)


def _warn_unless_trainable(game: Game, states: Sequence[State]) -> None:
    """A menu is a fine place to capture states from, so it is imported all the same."""
    build_spec = open_game(EnvSpec(game=str(game.custom_folder or game.name))).build_spec
    try:
        try_states(build_spec, states if build_spec.rules else [])
    except InputError as error:
        warnings.warn(str(error), stacklevel=1)


def _check_length(game: Game, state: State) -> None:
    """Without the core's verdict, compare with a state that the game comes with."""
    for path in state_files(game).values():
        if is_shipped(known := read_state(path)):
            if len(state.payload) != len(known.payload):
                raise InputError(
                    f"{state.path} holds {len(state.payload):,} bytes, and a state of {game.name} "
                    f"{len(known.payload):,}. It is cut short, or from another console or emulator."
                )
            return
