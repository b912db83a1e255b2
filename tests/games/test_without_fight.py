import pytest

from retrorig import EnvSpec, make_env
from retrorig.games.catalog import all_games
from retrorig.games.profiles import read_profile
from retrorig.tasks.opening import open_game

SCORES = (0x92, 0x93)


@pytest.mark.parametrize("settings", [{}, {"actions": ["NOOP"]}], ids=["own", "listed"])
@pytest.mark.parametrize("as_fight", [True, False])
@pytest.mark.parametrize(("winner", "total"), [(0, 100), (1, -100)])
def test_a_knock_out_in_boxing_pays_its_points_and_ends_it(settings, as_fight, winner, total):
    if as_fight and settings:
        settings = {"actions": ["N"]}
    spec = EnvSpec(game="Boxing-Atari2600", as_fight=as_fight, clip_rewards=False, **settings)
    with make_env(spec.replace(noop_max_frames=0, frame_skip=1)) as env:
        env.reset(seed=0)
        steps = []
        for score in (0x20, 0x99, 0xC0):  # The game shows 0xC0 as KO.
            env.unwrapped.data.memory.assign(SCORES[winner], "|u1", score)
            steps.append(env.step(0))
    assert [step[1] * 100 / total for step in steps] == pytest.approx([20, 79, 1])
    assert [step[2] for step in steps] == [False, False, True]


def test_only_raw_boxing_has_stable_retros_scenario():
    opened = open_game(EnvSpec(game="Boxing-Atari2600", raw=True))
    assert opened.spec.scenario == "scenario"


def test_every_fighter_opens_with_as_fight_off():
    fighters = [game for game in all_games().values() if game.file("profile.toml")]
    for game in (game for game in fighters if read_profile(game).fight):
        opened = open_game(EnvSpec(game=game.name, as_fight=False), needs_rom=False)
        assert opened.build_spec.integration.payees and opened.spec.actions[0] == "NOOP"


def test_pong_without_its_fight_pays_points_and_ends_at_21():
    with make_env(EnvSpec(game="Pong-Atari2600", as_fight=False, frame_skip=30)) as env:
        env.reset(seed=0)
        rewards = []
        while not (step := env.step(3))[2]:
            rewards.append(step[1])
    assert [*rewards, step[1]].count(-1) == 21
