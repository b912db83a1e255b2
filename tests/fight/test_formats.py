"""Profiles that say less than Street Fighter's, or other things; and those of other fighters."""

import json
import shutil
from pathlib import Path

import pytest
from support import CHECKOUT, DOJO

from retrorig import Config, EnvSpec, InputError, make_env
from retrorig.fight.moves import macros_for, special_slots
from retrorig.fight.saved import SavedFight
from retrorig.games.catalog import STOCK, all_games, find_game
from retrorig.games.profiles import read_profile
from retrorig.games.states import state_files
from retrorig.store.config_file import read_config
from retrorig.tasks.facts import retro_game
from retrorig.tasks.state_library import StateLibrary
from retrorig.tasks.versus import is_versus
from retrorig.training.preset import training_config

HEALTH = 'ram.health = ["health", "enemy_health"]\n'
COUNTER = "ram.rounds_won = { addresses = [0xFF81DA, 0xFF845A] }\n"
SPARE = 0xFFE000  # Dojo uses none of the RAM from here on.
POINTS, COUNTS = ({"addresses": [SPARE + n, SPARE + n + 1]} for n in (0, 2))
CLOCK = f"ram.timer.address = {SPARE + 4}\n"
MATCH = f"""match.over = {{ address = {SPARE + 4}, above = 0 }}
match.won = [{{ address = {SPARE + 4}, equals = 1 }}, {{ address = {SPARE + 4}, equals = 2 }}]
"""
PARTNERS = (
    f"ram.partner_health = [[], [{{ address = {SPARE + 4} }}, {{ address = {SPARE + 5} }}]]\n"
)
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


STOCKS = pair("damage", POINTS) + pair("lives", COUNTS)
LIVES = pair("health", POINTS) + pair("lives", COUNTS)
PINS = pair("health", POINTS) + pair("rounds_won", COUNTS) + "rounds.by_counter = true\n"


def scripted(rules, script):
    """Return a match's result. Each line of the script is what spare bytes hold for four frames."""
    with make_env(game(rules).replace(frame_skip=1, actions=["N"]), "both.2P") as env:
        emulator = env.unwrapped.backend.emulator
        memory = emulator.lend_data().memory

        def write():
            line = script[min(len(emulator.input_log.pads) // 4, len(script) - 1)]
            for offset, digit in enumerate(line.replace(" ", "")):
                memory.assign(SPARE + offset, "|u1", int(digit))

        emulator._on_frame = write
        env.reset(seed=0)
        return next(i["result"] for _ in range(99) if "result" in (i := env.step(0)[-1]))


@pytest.mark.parametrize(
    ("rules", "script", "winner", "rounds"),
    [
        (STOCKS + MATCH, ["00 11 0", "00 10 0", "00 00 0", "00 00 2"], "opponent", (1, 2)),
        (STOCKS + MATCH, ["00 10 0", "03 10 0", "03 10 1"], "agent", (1, 0)),
        (STOCKS + MATCH, ["00 00 0", "00 00 3"], "draw", (0, 0)),
        (STOCKS + MATCH, ["00 11 0", "05 10 0", "05 10 1"], "agent", (1, 0)),
        (STOCKS + MATCH, ["00 01 0", "05 00 0", "05 00 2"], "opponent", (1, 1)),
        (STOCKS + MATCH, ["00 11 2", "00 11 0", "00 11 1"], "agent", (1, 0)),
        (STOCKS + MATCH.partition("\n")[2], ["00 00 0", "00 00 1"], "agent", (1, 0)),
        (pair("health", POINTS) + MATCH, ["99 00 0", "90 00 0", "90 00 1"], "agent", (1, 0)),
        (STOCKS, ["00 21 0", "50 21 0", "50 11 0", "50 10 0"], "agent", (1, 1)),
        (LIVES, ["99 21 0", "09 11 0", "09 10 0"], "agent", (1, 1)),
        (LIVES + CLOCK, ["99 22 2", "09 12 2", "09 12 1", "09 12 0"], "opponent", (0, 2)),
        (PINS, ["99 00 0", "90 10 0", "90 20 0"], "agent", (2, 0)),
    ],
    ids=[
        "stocks stay at 0",
        "the last stock is already 0",
        "nobody wins",
        "the match is called after the last stock",
        "the last death comes between rounds",
        "no round starts on a result",
        "only the winner is named",
        "one round is a match",
        "two deaths in four frames",
        "a death before the refill",
        "time runs out before the refill",
        "a second pin before the refill",
    ],
)
def test_a_match_ends_as_the_game_ends_it(rules, script, winner, rounds):
    result = scripted(rules, script)
    assert (result["winner"], result["rounds_won"], result["rounds_lost"]) == (winner, *rounds)
    assert result["ending"] != "stalled"


def test_a_menu_is_no_fight_where_the_profile_tells_them_apart():
    rules = f"{STOCKS}rounds.live = {{ address = {SPARE + 4}, equals = 1 }}"
    result = scripted(rules, ["00 99 0", "77 33 0", "00 11 1", "02 10 1"])
    assert (result["rounds_won"], result["damage_dealt"], result["damage_taken"]) == (1, 2, 0)


def test_a_button_with_a_directions_name_leaves_the_direction_another():
    spec = game(f'{HEALTH}ram.x = ["x", "enemy_x"]\nbuttons = {{ A = "A", B = "B", d = "C" }}')
    with make_env(spec.replace(frame_skip=4, macros=["DB", "BACK+B"]), "both.2P") as env:
        env.reset(seed=0)
        emulator, pressed = env.unwrapped.backend.emulator, []
        for action in range(env.action_space.n):
            env.reset(seed=0)
            env.step(action)
            pressed.append(
                set(emulator.game.console.combination(emulator.input_log.pads[-4]).split("+"))
            )
    wanted = [{way, button} for way in ("UP", "DOWN", "LEFT", "RIGHT") for button in "ABC"]
    assert all(one in pressed[:-2] for one in [{"LEFT"}, {"DOWN"}, {"B"}, {"C"}, *wanted])
    assert pressed[-2:] == [{"DOWN", "LEFT"}, {"LEFT", "B"}]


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
        (LIVES, ["99 22 0", "09 12 0", "06 12 0", "96 12 0", "96 02 0"], "opponent", 0, (3, 9)),
        (PINS + PARTNERS, ["99 10 99", "89 10 79", "88 10 75", "88 20 75"], "agent", 1, (7, 1)),
    ],
    ids=[
        "on points",
        "a draw",
        "first to five",
        "stocks",
        "stocks at a time-out",
        "a hit before the refill",
        "a handicap match",
    ],
)
def test_points_damage_and_lives_decide_a_match(rules, script, winner, rounds, damage):
    result = scripted(rules, script)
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
        (HEALTH + 'rounds.live = { variable = "sceen", equals = 3 }', "Did you mean scene"),
        (HEALTH + 'rounds.live = { variable = "scene" }', "needs equals, above or below"),
        (HEALTH + 'buttons = { B = "B", BACK = "A" }', "both B and BACK"),
        (HEALTH + "rounds.by_counter = true", "needs ram.rounds_won"),
    ],
)
def test_a_faulty_profile_is_refused_by_its_key(rules, cause):
    with pytest.raises(InputError, match=cause):
        make_env(game(rules))


def test_every_stock_fighters_profile_fits_the_bytes_of_its_states(cli):
    listed = json.loads(cli("games", "--fighters", "--json"))["games"]
    names = [row["game"] for row in listed if row["fighter"] == "checked on states"]
    assert (len(names), len(listed)) == (16, 20)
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


def test_mortal_kombat_has_the_three_button_layout_and_wwf_counts_every_wrestler():
    kombat = read_profile(find_game(KOMBAT)).fight
    assert sorted(kombat.buttons.values()) == ["A", "B", "C", "START"]
    assert all(macros_for(name, special_slots(kombat), kombat) for name in kombat.characters)
    wwf = find_game("WWFArcade-Genesis")
    ram, variables = read_profile(wwf).fight.ram, wwf.json("data.json")["info"]
    paid = {variables[name]["address"] for name in wwf.json("scenario.json")["reward"]["variables"]}
    assert {*ram.health.addresses, *(one.address for one in ram.partner_health[1])} == paid


@pytest.mark.parametrize("name", [KOMBAT, "WWFArcade-Genesis"])
def test_a_run_from_before_a_profile_changed_keeps_the_old_one_unless_the_user_has_one(name):
    stored = (CHECKOUT / "tests/release/runs/self-play/config.toml").read_text()
    Path("config.toml").write_text(stored.replace('"Dojo-Genesis"', f'"{name}"'))
    spec = read_config(Path("config.toml")).env
    rules = read_profile(retro_game(spec)).fight
    assert "X" in rules.buttons.values() and rules.ram.partner_health == ((), ())
    Path("states", name).mkdir(parents=True)
    Path("states", name, "profile.toml").write_text(f"[fight]\n{HEALTH}part_frames = 7")
    assert read_profile(retro_game(spec)).fight.part_frames == 7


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
