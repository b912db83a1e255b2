import pytest
from support import AIRSTRIKER

from retrorig import InputError
from retrorig.fight.moves import macros_for
from retrorig.games.catalog import STOCK, all_games, find_game
from retrorig.games.consoles import CONSOLES
from retrorig.games.profiles import read_profile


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


def test_every_game_has_a_console_and_a_valid_profile():
    for game in all_games().values():
        profile = read_profile(game)
        actions = profile.env.get("actions", ())
        if profile.fight:
            assert all(
                macros_for(name, actions, profile.fight) for name in profile.fight.characters
            )
        else:
            assert len({game.console.mask(action) for action in actions}) == len(actions)
        assert game.rom_name


@pytest.mark.parametrize("console", CONSOLES.values(), ids=CONSOLES)
def test_default_actions_are_distinct_and_never_pause(console):
    masks = [console.mask(action) for action in console.default_actions]
    assert masks[0] == 0
    assert len(set(masks)) == len(masks) >= 14
    assert not any(mask & 0b1100 for mask in masks)


def test_a_combination_sets_the_bits_of_its_buttons():
    assert CONSOLES["Genesis"].mask("right + a+C") == 0b1_1000_0010
    with pytest.raises(InputError, match="Did you mean RIGHT"):
        CONSOLES["Genesis"].mask("RIHGT")
