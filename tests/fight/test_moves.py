import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stored import RUNS
from support import STREET_FIGHTER

from retrorig import EnvSpec, InputError, make_env
from retrorig.fight.controller import Controller, menu_buttons
from retrorig.fight.moves import compile_macro, macros_for, special_slots
from retrorig.games.catalog import find_game
from retrorig.games.profiles import read_profile
from retrorig.store.migrate.settings import WITH_PAUSE
from retrorig.store.run import Run

GAME = find_game(STREET_FIGHTER)
RULES = read_profile(GAME).fight
pad = GAME.console.mask


def controller(*moves):
    return Controller(macros_for("Ryu", moves, RULES), "XYZABC", pad)


def pads_sent(env, action, steps):
    emulator, sent = env.unwrapped.backend.emulator, []
    press = emulator.press
    emulator.press = lambda mask, player: (sent.append(mask), press(mask, player))
    for step in range(steps):
        env.step(0 if step else action)
    return sent


@pytest.mark.parametrize("skip", [1, 2, 4, 5, 6, 8, 13])
@pytest.mark.parametrize(("state", "towards"), [("level1", "RIGHT"), ("right", "LEFT")])
def test_a_fireball_arrives_frame_exact_at_any_skip_facing_either_way(skip, state, towards):
    with make_env(EnvSpec(frame_skip=skip, noop_max_frames=0), state) as env:
        env.reset(seed=0)
        sent = pads_sent(env, env.unwrapped.action_names.index("special1"), 30 // skip)
        parts = ("DOWN", f"DOWN+{towards}", f"{towards}+Z")
        assert sent[:6] == [pad(part) for part in parts for _ in range(2)]
        assert not any(mask & pad("Z") for mask in sent[6:])
        assert env.unwrapped.backend.score.specials == 1


def test_a_macro_of_ones_own_is_added_after_the_actions():
    with make_env(EnvSpec(macros="d, df, f+lp", noop_max_frames=0)) as env:
        env.reset(seed=0)
        assert env.action_space.n == 26
        assert pads_sent(env, 25, 3)[5] == pad("RIGHT+X")


def test_only_the_latest_decision_waits_for_a_macro():
    queue = controller("B*3", "LP", "HK")
    sent = []
    for action in (0, 1, 2, None, None, None):
        if action is not None:
            queue.choose(action)
        sent.append(queue.next_pad(faces_right=True))
    assert sent == [pad("LEFT")] * 3 + [pad("C")] * 2 + [0]


def test_a_repeated_attack_is_released_in_between_and_the_stick_stays():
    queue, sent = controller("D+LP"), []
    for _ in range(5):
        queue.choose(0)
        sent.append(queue.next_pad(faces_right=True))
    assert sent == [pad(p) for p in ("DOWN+X", "DOWN+X", "DOWN", "DOWN+X", "DOWN+X")]


def test_a_held_direction_turns_with_the_fighter():
    queue = controller("B")
    queue.choose(0)
    assert [queue.next_pad(right) for right in (True, False)] == [pad("LEFT"), pad("RIGHT")]


def test_all_twelve_street_fighters_fill_every_slot():
    assert sorted(character.id for character in RULES.characters.values()) == list(range(12))
    assert not RULES.confirmed
    for name, character in RULES.characters.items():
        macros = macros_for(name, special_slots(RULES), RULES)
        assert len(macros) == 3
        assert len(set(macros)) == len(character.specials) >= 2


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        ("D, DF, F+HPP", "Did you mean HP"),
        ("START", "not an input"),
        ("B*0", "FRAMES"),
        ("B*999999999", "Shorten"),
        (",", "no inputs"),
        ("special4", "no character has over 3"),
    ],
)
def test_a_bad_move_names_the_cause(move, cause):
    with pytest.raises(InputError, match=cause):
        make_env(EnvSpec(macros=[move]))


@given(st.text("DFBUNHPLK+*,0129 \n#²") | st.text())
def test_any_text_is_a_macro_or_a_clear_refusal(text):
    try:
        assert 1 <= len(compile_macro(text, RULES)) <= 3600
    except InputError as error:
        assert "In the move" in str(error)


@pytest.mark.parametrize(
    ("settings", "pauses"),
    [
        ({"buttons": "all"}, False),
        ({"wrappers": [lambda env: env]}, False),
        ({"raw": True, "buttons": "all"}, True),
        ({"buttons": "all", "wrappers": [WITH_PAUSE]}, True),
    ],
)
def test_no_button_pauses_a_fight_but_raw_and_a_stored_run_keep_it(settings, pauses):
    with make_env(EnvSpec(**settings | {"frame_skip": 6, "noop_max_frames": 0})) as env:
        env.reset(seed=0)
        start = [button == "START" for button in env.unwrapped.buttons]
        for _ in range(40):  # The round begins.
            env.step([False] * len(start))
        screens = {env.step(start)[0][-1].tobytes() for _ in range(60)}
    assert (len(screens) < 5) == pauses


def test_a_stored_fight_with_wrappers_keeps_its_pause_and_needs_no_more_trust():
    run = Run(shutil.copytree(RUNS / "demos", Path("r")))
    assert run.config().env.wrappers == ()
    text = run.config_path.read_text()
    run.config_path.write_text(text.replace("wrappers = []", 'wrappers = ["styles:ButtonCombos"]'))
    assert run.config(["styles:ButtonCombos"]).env.wrappers == ("styles:ButtonCombos", WITH_PAUSE)
    assert run.config(wrappers=[print]).env.wrappers == (print, WITH_PAUSE)


def test_start_stays_where_a_fighter_blocks_with_it():
    rules = read_profile(find_game("MortalKombatII-Genesis")).fight
    assert menu_buttons(rules, GAME.console) == pad("MODE")
    assert menu_buttons(RULES, GAME.console) == pad("START+MODE")
