"""Profiles that say less than Street Fighter's, or other things; and those of other fighters."""

import json
import shutil
from pathlib import Path

import pytest
from support import DOJO

from retrorig import Config, EnvSpec, InputError, make_env
from retrorig.fight.saved import SavedFight
from retrorig.games.catalog import STOCK, all_games, find_game
from retrorig.games.profiles import read_profile
from retrorig.games.states import state_files
from retrorig.tasks.state_library import StateLibrary
from retrorig.tasks.versus import is_versus
from retrorig.training.preset import training_config

HEALTH = 'ram.health = ["health", "enemy_health"]\n'
COUNTER = "ram.rounds_won = { addresses = [0xFF81DA, 0xFF845A] }\n"
SPARE = 0xFFE000  # Dojo uses none of the RAM from here on.
POINTS, COUNTS = ({"addresses": [SPARE + n, SPARE + n + 1]} for n in (0, 2))
CLOCK = f"ram.timer.address = {SPARE + 4}\n"
KOMBAT = "MortalKombatII-Genesis"


def game(rules):
    (folder := Path(DOJO.name)).mkdir(exist_ok=True)
    shutil.copy(DOJO / "versus.state", folder / "both.2P.state")
    (folder / "profile.toml").write_text(f"[fight]\n{rules}")
    return EnvSpec(game=f"./{folder}", noop_max_frames=0, observation="features")


@pytest.mark.parametrize(
    "rules", [HEALTH, HEALTH + COUNTER, f"{HEALTH}{COUNTER}rounds.by_counter = true"]
)
def test_health_alone_or_with_a_counter_follows_a_match_as_the_whole_profile_does(rules):
    def result(spec):
        with make_env(spec.replace(frame_skip=60), "level8") as env:
            info = env.reset(seed=0)[1]
            while "result" not in info:
                info = env.step(0)[-1]
            return [info["result"][key] for key in ("winner", "rounds_lost", "damage_taken")]

    assert result(game(rules)) == ["opponent", 2, 2 * 176]


def pair(key, place):
    return f"ram.{key}.addresses = {place['addresses']}\n"


@pytest.mark.parametrize(
    ("rules", "script", "winner", "rounds", "damage"),
    [
        (pair("score", POINTS) + CLOCK, ["00 00 9", "32 00 5", "32 00 0"], "agent", 1, (3, 2)),
        (pair("score", POINTS) + CLOCK, ["00 00 9", "22 00 0"], "draw", 0, (2, 2)),
        (
            pair("score", POINTS) + "rounds.full_health = 5",
            ["00 00 0", "17 00 0"],
            "opponent",
            0,
            (1, 5),
        ),
        (
            pair("damage", POINTS) + pair("lives", COUNTS) + "rounds.full_health = 5",
            ["00 22 0", "19 22 0", "19 21 0", "10 21 0", "10 11 0", "00 11 0", "00 10 0"],
            "agent",
            2,
            (9, 1),
        ),
        (
            pair("damage", POINTS) + pair("lives", COUNTS) + CLOCK,
            ["00 32 9", "90 32 0"],
            "agent",
            1,
            (0, 9),
        ),
    ],
    ids=["on points", "a draw", "first to five", "stocks", "stocks at a time-out"],
)
def test_points_damage_and_lives_decide_a_match(rules, script, winner, rounds, damage):
    """Each line of the script is what five spare bytes hold for ten frames."""
    with make_env(game(rules).replace(frame_skip=1), "both.2P") as env:
        emulator = env.unwrapped.backend.emulator
        memory = emulator.lend_data().memory

        def write():
            line = script[min(len(emulator.input_log.pads) // 10, len(script) - 1)]
            for offset, digit in enumerate(line.replace(" ", "")):
                memory.assign(SPARE + offset, "|u1", int(digit))

        emulator._on_frame = write
        env.reset(seed=0)
        result = next(i["result"] for _ in range(99) if "result" in (i := env.step(0)[-1]))
    assert (result["winner"], result["rounds_won"]) == (winner, rounds)
    assert (result["damage_dealt"], result["damage_taken"]) == damage


def test_a_block_stays_down_and_without_positions_directions_are_absolute():
    spec = game(f'{HEALTH}buttons = {{ HIT = "X", BLOCK = "MODE" }}\nheld = ["BLOCK"]')
    with make_env(spec.replace(side="right", frame_skip=4), "both.2P") as env:
        env.reset(seed=0)
        emulator, names = env.unwrapped.backend.emulator, env.unwrapped.action_names
        for name in ("BLOCK", "D+BLOCK", "RIGHT", "HIT"):
            env.step(names.index(name))
        held = [
            emulator.game.console.combination(pads >> 16) for pads in emulator.input_log.pads[-16:]
        ]
    assert held == ["MODE"] * 4 + ["MODE+DOWN"] * 4 + ["RIGHT"] * 4 + ["X"] * 2 + ["NOOP"] * 2


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ('ram.health = ["health", "enemy_helth"]', "Did you mean enemy_health"),
        ('ram.health = "health"', "a list of two"),
        ('ram.timer = "health"', "one of health, damage and score"),
        (HEALTH + 'held = ["GUARD"]', "some of buttons"),
        (HEALTH + "rounds.by_counter = true", "needs ram.rounds_won"),
    ],
)
def test_a_faulty_profile_is_refused_by_its_key(rules, cause):
    with pytest.raises(InputError, match=cause):
        make_env(game(rules))


def test_every_stock_fighters_profile_fits_the_bytes_of_its_states(cli):
    listed = json.loads(cli("games", "--fighters", "--json"))["games"]
    names = [row["game"] for row in listed if row["fighter"] == "checked on states"]
    assert (len(names), len(listed)) == (16, 19)
    for one in (all_games({name.lower()})[name.lower()] for name in names):
        rules, library = read_profile(one).fight, StateLibrary(one)
        for path in (path for path in state_files(one).values() if STOCK in path.parents):
            found = SavedFight(rules, library.get(path).payload).describe()
            health = sorted(found[player]["health"] for player in ("p1", "p2"))
            assert 0.7 * health[1] < health[0] <= health[1] == rules.rounds.full_health, path
            assert found["p1"]["rounds_won"] == found["p2"]["rounds_won"] == 0, path


def test_mortal_kombats_states_hold_the_fights_that_their_names_say():
    kombat = find_game(KOMBAT)
    rules = read_profile(kombat).fight
    for state in StateLibrary(kombat).get_all(["*Vs*"]):
        found, name = SavedFight(rules, state.payload).describe(), state.name
        assert f"{found['p1']['character']}Vs{found['p2']['character']}" in name.replace(
            "Ryd", "Rayd"
        )
        assert found["difficulty"] == 5 or "VeryHard" not in name
        assert is_versus(rules, state) == name.endswith(".2P")


@pytest.mark.parametrize(
    ("settings", "fight"),
    [
        ({"game": KOMBAT}, True),
        ({"game": KOMBAT, "dealt_weight": 3.0}, True),
        ({"game": KOMBAT, "as_fight": False, "actions": ["RIGHT+B"]}, False),
        ({"game": "Pong-Atari2600"}, True),
        ({"game": "Boxing-Atari2600", "raw": True}, False),
    ],
)
def test_a_fighter_is_a_fight_unless_that_is_turned_off(settings, fight):
    assert training_config(Config(**settings), "cpu").env.as_fight is fight
