"""Where RAM cannot tell that a state has two human players, its note or its user does."""

from pathlib import Path

import pytest

import retrorig
from retrorig import EnvSpec, InputError, make_parallel_env
from retrorig.games.catalog import find_game
from retrorig.games.roms import atari_roms, import_roms
from retrorig.games.states import read_state
from retrorig.replays.bk2 import read_replay

PONG = "Pong-Atari2600"
BRIEF = {"episodes": 1, "workers": 1, "max_episode_steps": 5}
pytestmark = pytest.mark.filterwarnings("ignore:An episode on state")


def test_captures_and_their_copies_note_two_players(cli, empty_home):
    list(import_roms(path for path in atari_roms() if path.stem == "pong"))

    def two_players(name, *source):
        cli("states", "capture", "--game", PONG, *source, "--out", name)
        return read_state(Path(name)).two_players

    assert not two_players("alone.state", "--state", "Start", "--inputs", "N*30")
    assert two_players("joined.state", "--state", "Start", "--inputs", "2:BUTTON")
    assert two_players("duel.state", "--state", "Start.2P", "--inputs", "N*30")
    played = retrorig.evaluate("random", game=PONG, states="duel.state", record="films", **BRIEF)
    assert two_players("later.state", "--replay", played["replays"][0])
    cli("states", "import", "duel.state")
    env = make_parallel_env(EnvSpec(game=PONG), "duel")
    assert set(env.reset()[0]) == {"left", "right"}
    env.close()


def test_a_state_that_is_named_for_two_plays_as_under_a_name_that_says_so():
    Path("duel.state").write_bytes(find_game(PONG).file("Start.2P.state").read_bytes())
    settings = BRIEF | {"game": PONG, "against": "random", "max_episode_steps": 60}
    named, known = (
        retrorig.evaluate("random", states=state, record="films", **settings)["replays"][0]
        for state in ("duel.state", "Start.2P")
    )
    assert read_replay(Path(named)).pads == read_replay(Path(known)).pads

    tiny = {"workers": 1, "hidden_units": 8, "buffer_size": 99, "max_episode_steps": 5}
    league = {"against": "random", "versus_states": "duel.state", "cpu_share": 0.5}
    retrorig.train(game=PONG, steps=5, out="run", **tiny, **league)
    assert read_state(Path("run/states/duel.state")).two_players
    for agent in ("random", "run"):  # The game's own state for one, and the run's copy of it.
        with pytest.raises(InputError, match="do not have two human players: Start"):
            retrorig.evaluate(agent, states="Start", **settings)
