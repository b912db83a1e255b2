import re

import ale_py
import pytest

from retrorig import EnvSpec, make_env
from retrorig.files import read_toml
from retrorig.games import actions as listing
from retrorig.games.roms import atari_roms
from retrorig.tasks.facts import resolved

MOVES = "NOOP UP DOWN LEFT RIGHT UP+RIGHT UP+LEFT DOWN+RIGHT DOWN+LEFT"


def actions_of(game):
    return resolved(EnvSpec(game=game)).actions


@pytest.mark.parametrize(
    ("game", "count", "has", "lacks"),
    [
        ("SuperMarioBros-Nes", 36, "RIGHT+A+B", "START"),
        ("SonicTheHedgehog-Genesis", 126, "X DOWN+B UP+LEFT+A+B RIGHT+Z", "START"),
        ("SuperMarioWorld-Snes", 468, "RIGHT+B+Y UP+L", "SELECT"),
        ("PunchOut-Nes", 36, "START UP+A", "A+B"),
        ("NHL94-Genesis", 27, "UP+LEFT+C", "A"),
        ("Seaquest-Atari2600", 18, "LEFT+BUTTON UP+LEFT+BUTTON", "SELECT"),
        ("TimePilot-Atari2600", 18, "UP+LEFT", "RESET"),
        ("Freeway-Atari2600", 3, "UP DOWN", "BUTTON"),
    ],
)
def test_a_game_gets_all_that_is_listed_for_it(game, count, has, lacks):
    actions = actions_of(game)
    assert (len(actions), lacks in actions) == (count, False)
    assert set(has.split()) < set(actions)


@pytest.mark.parametrize(
    ("game", "first"),
    [
        ("SonicTheHedgehog-Genesis", "B A C LEFT+B RIGHT+B DOWN+B LEFT+A RIGHT+A DOWN+A LEFT+C"),
        ("SuperMarioWorld-Snes", "B Y A X LEFT+B RIGHT+B DOWN+B LEFT+Y"),
        ("Seaquest-Atari2600", "BUTTON " + " ".join(f"{m}+BUTTON" for m in MOVES.split()[1:])),
    ],
)
def test_the_first_actions_keep_their_numbers(game, first):
    wanted = f"{MOVES} {first}".split()
    assert list(actions_of(game)[: len(wanted)]) == wanted


def test_make_env_gives_a_game_of_your_own_the_same_actions_that_its_pad_has(integration):
    listed = actions_of("SonicTheHedgehog-Genesis")
    with make_env(EnvSpec(game=integration)) as env:
        assert tuple(env.unwrapped.action_names) == tuple(
            a for a in listed if not re.search("[XYZ]", a)
        )


def test_the_atari_sets_are_ales():
    roms = {rom.stem.replace("_", ""): rom for rom in atari_roms()}
    for game in list(read_toml(listing._ATARI_ACTIONS))[::6]:
        ale = ale_py.ALEInterface()
        ale.loadROM(str(roms[game.partition("-")[0].lower()]))
        ours = {re.sub(r"\W", "", name).replace("BUTTON", "FIRE") for name in actions_of(game)}
        assert ours == {action.name for action in ale.getMinimalActionSet()}
