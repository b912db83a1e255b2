"""The commands that train on what a person has made."""

import shlex
from pathlib import Path

from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.states import state_files
from retrorig.records import RANDOM, State
from retrorig.tasks.matchups import SIDES, read_fight, read_fights


def _train(game: Game, *words: str) -> str:
    return shlex.join(["retrorig", "train", "--game", str(game.custom_folder or game.name), *words])


def train_on_state(game: Game, path: Path) -> str:
    return _train(game, "--states", path.stem)


def train_on_replay(game: Game, state: State, replay: Path, player: int) -> str:
    """Return the command that learns from `player`, in fights like the one that was played."""
    words = ["--demos", str(replay)]
    if not state.packed:
        return _train(game, *words)
    is_the_games = (state.name.rpartition("@")[0] or state.name) in state_files(game)
    start = ["--states", state.name if is_the_games else state.reference]
    rules = read_profile(game).fight
    if rules and (fight := read_fight(rules, state, side := SIDES[player])).sides == SIDES:
        wanted = (fight.character, (side,))
        has_cpu = any((one.character, one.sides) == wanted for one in read_fights(game, rules))
        if rules.ram.character and (has_cpu or (rules.menus and rules.menus.one_player)):
            start = ["--character", fight.character]
        else:
            start += ["--against", RANDOM]
        words += ["--side", side]
    return _train(game, *words, *start)
