"""The round life cycle on the real core, forced by writing to Dojo's RAM."""

from pathlib import Path

import numpy as np
import pytest
from support import DOJO, payload_of, with_ram

from retrorig import EnvSpec, InputError, WorkerPool, make_env

HEALTH, TIMER, LADDER, BUTTONS = (0x8042, 0x82C2), 0x972A, 0x96C5, 0xFE55
EVEN = {"taken_weight": 1, "round_weight": 1}


def poke(env, health=(None, None), timer=None):
    memory = env.unwrapped.backend.emulator.lend_data().memory
    for address, value in zip((*HEALTH, TIMER), (*health, timer), strict=True):
        if value is not None:
            memory.assign(0xFF0000 + address, ">i2", value)


def duel(**settings):
    """Two pads, so that nothing happens unless the test does it."""
    return make_env(EnvSpec(**{"noop_max_frames": 0} | EVEN | settings), "versus")


def finish(env, action=0):
    """Step until something pays or ends."""
    for _ in range(200):
        _, reward, terminated, truncated, info = env.step(action)
        if reward or terminated or truncated:
            return reward, info
    raise AssertionError("nothing happened")


def time_out(env, health):
    poke(env, health)
    env.step(0)
    poke(env, timer=0x0100)
    return env.step(0)


def close_in(env):
    for _ in range(12):
        env.step((1, 1))


def test_a_knock_out_pays_the_damage_and_the_round_and_the_refill_pays_nothing():
    with duel() as env:
        env.reset(seed=0)
        close_in(env)
        poke(env, (176, 5))
        assert env.step(0)[1] == pytest.approx(3 * 171 / 176)
        reward, info = finish(env, env.unwrapped.action_names.index("HP"))
        assert reward == pytest.approx(3 * 5 / 176 + 1)
        assert "result" not in info
        assert (info["health"], info["enemy_health"], info["rounds_won"]) == (176, 176, 1)
        assert [env.step(0)[1] for _ in range(20)] == [0] * 20


def test_health_zero_is_alive():
    with duel(episode="round") as env:
        env.reset(seed=0)
        poke(env, (0, 0))
        assert not any(env.step(0)[2] for _ in range(10))


def test_a_double_knock_out_is_a_draw():
    with duel(episode="round") as env:
        env.reset(seed=0)
        close_in(env)
        poke(env, (0, 0))
        env.step(0)
        jab = env.unwrapped.action_names.index("LP")
        reward, info = finish(env, (jab, jab))
    assert reward == 0
    assert [info["result"][key] for key in ("won", "winner", "finish")] == [
        False,
        "draw",
        "knock-out",
    ]


@pytest.mark.parametrize(
    ("side", "health", "reward", "winner"),
    [
        ("left", (90, 80), 2, "agent"),
        ("left", (80, 90), -2, "opponent"),
        ("right", (80, 90), 2, "agent"),
        ("right", (80, 80), 0, "draw"),
    ],
)
def test_a_time_out_goes_to_more_health(side, health, reward, winner):
    with duel(episode="round", side=side, round_weight=2) as env:
        env.reset(seed=0)
        _, paid, terminated, truncated, info = time_out(env, health)
    assert (paid, terminated, truncated) == (reward, True, False)
    result = info["result"]
    assert (result["winner"], result["finish"], result["side"]) == (winner, "time-out", side)
    assert result["health"] == health[side == "right"]


WIN, LOSS, DRAW = (9, 1), (1, 9), (5, 5)


@pytest.mark.parametrize(
    ("rounds", "winner"),
    [
        ((WIN, WIN), "agent"),
        ((WIN, LOSS, LOSS), "opponent"),
        ((WIN, LOSS, DRAW, WIN), "agent"),
        ((DRAW, DRAW, LOSS, DRAW), "opponent"),
        ((DRAW,) * 4, "draw"),
    ],
)
def test_a_match_is_the_best_of_three_and_draws_add_a_fourth_round(rounds, winner):
    with duel() as env:
        env.reset(seed=0)
        steps = [time_out(env, health) for health in rounds]
    assert [step[2] for step in steps] == [False] * (len(rounds) - 1) + [True]
    assert steps[-1][4]["result"]["winner"] == winner


def test_a_state_from_mid_match_keeps_its_marks():
    with duel() as env:
        env.reset(seed=0)
        time_out(env, WIN)
        Path("ahead.state").write_bytes(env.unwrapped.backend.emulator.save())
    with make_env(EnvSpec(), "ahead.state") as env:
        env.reset(seed=0)
        assert time_out(env, WIN)[4]["result"]["won"]


@pytest.mark.parametrize(
    ("rounds", "won", "matches"), [((WIN,) * 8, True, 4), ((WIN,) * 4 + (LOSS,) * 2, False, 2)]
)
def test_the_ladder_skips_the_bonus_stage_and_ends_at_the_top_or_at_a_loss(rounds, won, matches):
    with make_env(EnvSpec(episode="ladder", noop_max_frames=0)) as env:
        env.reset(seed=0)
        steps = [time_out(env, health) for health in rounds]
    assert [step[2] for step in steps] == [False] * (len(rounds) - 1) + [True]
    assert {step[4]["timer"] for step in steps[:-1]} == {99}
    result = steps[-1][4]["result"]
    assert (result["won"], result["matches_won"]) == (won, matches)


def test_a_state_from_before_the_fight_starts_in_a_live_round():
    with make_env(EnvSpec(noop_max_frames=0), "before-fight") as env:
        _, info = env.reset(seed=0)
        assert (info["health"], info["enemy_health"]) == (176, 176)
        assert env.step(1)[4]["x"] > info["x"]


def test_the_generator_alone_makes_fights_differ_by_seed():
    with make_env(EnvSpec(noop_max_frames=0), "level5") as env:

        def fight(seed):
            env.reset(seed=seed)
            return tuple(env.step(0)[4]["enemy_x"] for _ in range(60))

        assert len({fight(seed) for seed in range(5)}) == 5
        assert fight(3) == fight(3)


def test_remapped_buttons_are_honoured_and_unknown_ones_flagged():
    level1 = payload_of(DOJO / "level1.state")
    Path("swapped.state").write_bytes(with_ram(level1, BUTTONS, bytes([6, 4, 5, 10, 9, 8])))
    Path("odd.state").write_bytes(with_ram(level1, BUTTONS, bytes([1] * 6)))
    with make_env(EnvSpec(noop_max_frames=0), "swapped.state") as env:
        env.reset(seed=0)
        env.step(env.unwrapped.action_names.index("special1"))
        env.step(0)
        assert env.unwrapped.backend.score.specials == 1
    with pytest.warns(UserWarning, match="odd remaps the buttons"):
        make_env(EnvSpec(), "odd.state").close()


def test_the_picture_tells_side_character_and_a_macro_under_way():
    def top_row(state, action):
        with make_env(EnvSpec(size=42), state) as env:
            env.reset(seed=0)
            return (env.step(action)[0][-1, 0, ::7] > 0).tolist()

    assert top_row("level1", 0) == [1, 0, 0, 1, 0, 0]
    assert top_row("right", 0) == [0, 1, 0, 1, 0, 0]
    assert top_row("as-volta", 22) == [1, 0, 1, 0, 1, 0]


def test_features_are_the_same_from_either_side_but_for_the_side():
    seen = []
    for side in ("left", "right"):
        with duel(observation="features", side=side, frame_stack=1) as env:
            env.reset(seed=0)
            start = env.step(0)[0]
            seen.append([env.step(1)[0] for _ in range(3)][-1])
    assert seen[0][:2].tolist() == seen[1][1::-1].tolist() == [1, 0]
    np.testing.assert_allclose(seen[0][2:], seen[1][2:], atol=0.011)
    assert seen[1][9] < start[9] == pytest.approx(1.02)


def test_both_observations_and_both_players_go_through_the_pool():
    with WorkerPool(EnvSpec(observation="both"), 2, ["versus"]) as pool:
        assert pool.reset()["pixels"].shape == (2, 4, 84, 84)
        step = [pool.step([(0, 1), 1]) for _ in range(3)][-1]
        assert pool.observation_space.contains({k: v[0] for k, v in step.obs.items()})
    assert (step.info[0]["x"], step.info[1]["enemy_x"]) == (205, 307)
    assert step.info[0]["enemy_x"] < 307
    assert step.info[1]["x"] > 205


def test_a_side_without_a_pad_is_refused():
    with (
        make_env(EnvSpec(side="right"), "level1") as env,
        pytest.raises(InputError, match="no human player on the right"),
    ):
        env.reset()


def test_a_fighters_setting_is_refused_for_another_game():
    with pytest.raises(InputError, match="leave out: episode"):
        make_env(EnvSpec(game="Airstriker-Genesis", episode="round"))


def test_a_next_round_that_never_comes_truncates_with_a_warning():
    profile = Path("states/Dojo-Genesis/profile.toml")
    profile.parent.mkdir(parents=True)
    profile.write_text('extends = "Dojo-Genesis/profile.toml"\nfight.rounds.scene_limit_frames=50')
    with WorkerPool(EnvSpec(frame_skip=50), 1, ["level8"]) as pool:
        pool.reset()
        with pytest.warns(UserWarning, match="next round never started"):
            while not (step := pool.step([0])).truncated[0]:
                assert not step.terminated[0]
    assert (step.info[0]["result"]["ending"], step.info[0]["result"]["won"]) == ("stalled", None)
