import json

import pytest
from support import AIRSTRIKER

from retrorig import Config, EnvSpec, InputError, make_env
from retrorig.fight.moves import default_actions, macros_for
from retrorig.games.actions import training_actions
from retrorig.games.catalog import STOCK, all_games, find_game
from retrorig.games.consoles import CONSOLES
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.games.roms import atari_roms, import_roms
from retrorig.games.states import default_state, find_state
from retrorig.training.preset import training_config


@pytest.mark.parametrize(
    "name", ["Airstriker-Genesis", "airstriker-genesis", "AIRSTRIKER-GENESIS-V0"]
)
def test_a_game_is_found_in_any_spelling(name):
    assert find_game(name).rom == AIRSTRIKER / "rom.md"


def test_a_typo_gets_the_nearest_names():
    with pytest.raises(InputError, match="Did you mean Airstriker-Genesis"):
        find_game("Airstrikr-Genesis")


def test_a_bare_name_means_the_stable_game():
    twins = [
        p.name for p in STOCK.glob("experimental/*") if (STOCK / f"stable/{p.name}-v0").exists()
    ]
    assert twins
    assert all(find_game(name).retro_name == f"{name}-v0" for name in twins[:3])


def test_the_parent_of_an_integration_points_to_it(integration):
    with pytest.raises(InputError, match="Did you mean my games/Mine-Genesis"):
        find_game("my games")


@pytest.mark.filterwarnings("error")
def test_every_game_has_a_default_state_and_files_that_pass_without_a_warning(
    monkeypatch,
):
    def strict(text, object_pairs_hook, **_):
        return json.loads(text, object_pairs_hook=object_pairs_hook)

    monkeypatch.setattr("json5.loads", strict)  # Far faster, on thousands of plain files.
    for game in all_games().values():
        assert find_state(game, default_state(game))
        listed = read_integration(game).scenario.get("actions")
        assert 9 <= len(training_actions(game.console, listed)) <= 48
        for path in (path for folder in game.folders for path in folder.glob("*.json")):
            if (
                path.name not in ("data.json", "metadata.json", "scenario.json")
                and ".state" not in path.name
            ):
                read_integration(game, path.name)
        profile = read_profile(game)
        actions = profile.env.get("actions", ())
        if profile.fight:
            assert all(
                macros_for(name, actions or default_actions(profile.fight), profile.fight)
                for name in profile.fight.characters
            )
        else:
            assert len({game.console.mask(action) for action in actions}) == len(actions)
        assert game.rom_name


@pytest.mark.parametrize("console", CONSOLES.values(), ids=CONSOLES)
def test_default_actions_are_distinct_and_never_pause(console):
    masks = [console.mask(action) for action in console.basic_actions]
    assert masks[0] == 0
    assert len(set(masks)) == len(masks) >= 14
    assert not any(mask & 0b1100 for mask in masks)


@pytest.mark.parametrize(
    ("game", "count", "has", "lacks"),
    [
        ("SuperMarioBros-Nes", 36, "RIGHT+A+B", "START"),
        ("SonicTheHedgehog-Genesis", 40, "X DOWN+B A+B RIGHT+Z", "START"),
        ("PunchOut-Nes", 36, "START UP+A", "A+B"),
        ("NHL94-Genesis", 27, "UP+LEFT+C", "A"),
        ("Seaquest-Atari2600", 18, "UP+LEFT+BUTTON", "SELECT"),
    ],
)
def test_a_new_run_gets_the_combinations_that_stable_retro_lists(game, count, has, lacks):
    actions = training_config(Config(game=game), "cpu").env.actions
    assert (len(actions), lacks in actions) == (count, False)
    assert set(has.split()) < set(actions)
    kept = [name for name in find_game(game).console.basic_actions if name in actions]
    assert list(actions[: len(kept)]) == kept


def test_make_env_keeps_the_released_numbering(integration):
    with make_env(EnvSpec(game=integration)) as env:
        assert (env.action_space.n, env.unwrapped.action_names[12]) == (21, "LEFT+B")


@pytest.mark.parametrize("everything", [False, True])
def test_missing_core_files_are_named_as_the_cause(cli, monkeypatch, everything):
    monkeypatch.setattr("stable_retro.core_path", lambda: "nowhere")
    if everything:
        monkeypatch.setattr("retrorig.games.consoles.CONSOLES", {})
    assert "Reinstall it" in cli("doctor", "Airstriker-Genesis", status=2)


def test_a_combination_sets_the_bits_of_its_buttons():
    assert CONSOLES["Genesis"].mask("right + a+C") == 0b1_1000_0010
    with pytest.raises(InputError, match="Did you mean RIGHT"):
        CONSOLES["Genesis"].mask("RIHGT")


def test_combinations_that_do_nothing_more_are_dropped_but_no_single_button(empty_home):
    list(import_roms(rom for rom in atari_roms() if rom.stem == "freeway"))
    actions = training_config(Config(game="Freeway-Atari2600"), "cpu").env.actions
    assert " ".join(actions) == "NOOP UP DOWN LEFT RIGHT BUTTON"
