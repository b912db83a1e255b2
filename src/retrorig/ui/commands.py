"""The commands that train on what a person has made."""

import shlex
from contextlib import suppress
from pathlib import Path

from retrorig.config.matchups import MatchupConfig
from retrorig.errors import InputError
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.states import state_files
from retrorig.records import State
from retrorig.tasks.matchups import SIDES, choose_states, read_fight


def _train(game: Game, *words: str) -> str:
    return shlex.join(["retrorig", "train", "--game", str(game.custom_folder or game.name), *words])


def train_on_state(game: Game, path: Path) -> str:
    return _train(game, "--states", path.stem)


def train_on_replay(game: Game, state: State, replay: Path, player: int) -> str:
    """Return the command that learns from `player`, in fights like the one that was played."""
    words = ["--demos", str(replay)]
    rules = read_profile(game).fight
    fight = read_fight(rules, state, SIDES[player]) if rules and state.packed else None
    if fight and fight.sides == SIDES:
        words += ["--side", SIDES[player]]
        with suppress(InputError):  # Without a fight against the CPU as that one, any will do.
            wanted = MatchupConfig(character=(fight.character,) if fight.character else ())
            words += ["--states", choose_states(game, wanted, side=SIDES[player])[0]]
    elif state.packed:
        is_the_games = state.name.rpartition("@")[0] or state.name
        words += ["--states", state.name if is_the_games in state_files(game) else state.reference]
    return _train(game, *words)
