import json

import pytest
from support import AIRSTRIKER

from retrorig import InputError
from retrorig.fight.moves import default_actions, macros_for
from retrorig.games.actions import listed_actions
from retrorig.games.catalog import STOCK, all_games, find_game
from retrorig.games.consoles import CONSOLES
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.games.states import default_state, find_state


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
        rules = read_profile(game).fight
        assert (rules and rules.menus) or find_state(game, default_state(game))
        integration = read_integration(game)
        listed = [game.console.mask(name) for name in listed_actions(game, integration)]
        assert listed[0] == 0 and len(set(listed)) == len(listed) >= 3
        assert integration.scenario.get("actions") or not any(mask & 0b1100 for mask in listed)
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
