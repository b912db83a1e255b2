import gc
from functools import partial

import gymnasium
import numpy as np
import pytest
from support import Counter

from retrorig import EnvSpec, InputError, RetrorigError, make_env

AIRSTRIKER = partial(EnvSpec, game="Airstriker-Genesis")


def counter(length=1000, **settings):
    return make_env(EnvSpec(factory=partial(Counter, length), **settings))


def test_noop_starts_follow_the_seed_and_cover_their_range():
    env = counter(noop_max_frames=5)
    starts = [env.reset(seed=seed)[0][0] for seed in range(60)]
    assert set(starts) == {0, 1, 2, 3, 4, 5}
    assert starts == [env.reset(seed=seed)[0][0] for seed in range(60)]


def test_frames_are_blanked_by_seed_and_as_often_as_asked():
    def blanks(seed):
        env = counter(blank_probability=0.3)
        env.reset(seed=seed)
        return [not env.step(1)[0].any() for _ in range(500)]

    assert np.mean(blanks(0)) == pytest.approx(0.3, abs=0.06)
    assert blanks(0) == blanks(0) != blanks(1)


def test_a_skip_sums_rewards_and_stops_at_the_ending():
    env = counter(6, frame_skip=4)
    env.reset()
    assert [env.step(0)[1:3] for _ in range(2)] == [(8, False), (4, True)]


def test_clipping_reaches_the_agent_but_not_the_result():
    env = counter(2, clip_rewards=True)
    env.reset()
    env.step(0)
    _, reward, _, _, info = env.step(0)
    assert (reward, info["result"]) == (1, {"return": 4, "steps": 2, "ending": "terminated"})


@pytest.mark.parametrize("chance", [0, 0.25])
def test_sticky_actions_repeat_the_last_one_that_often(chance):
    env = counter(10_000, sticky_probability=chance)
    obs, _ = env.reset(seed=0)
    stuck = []
    for _ in range(2000):
        before = obs[1]
        obs = env.step(int(before + 1) % 3)[0]
        stuck.append(obs[1] == before)
    assert np.mean(stuck) == pytest.approx(chance, abs=0.03)


def test_the_time_limit_truncates():
    env = counter(max_episode_steps=2)
    env.reset()
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_a_stack_starts_full_of_the_first_frame_and_ends_with_the_newest():
    env = counter(frame_stack=3)
    env.reset()
    env.step(1)
    assert env.step(2)[0].tolist() == [0, 0, 1, 1, 2, 2]


class Flicker(Counter):
    observation_space = gymnasium.spaces.Box(0, 255, (1, 4), np.uint8)

    def step(self, action):
        _, *rest = super().step(action)
        return np.eye(4, dtype=np.uint8)[None, self.frame - 1] * 255, *rest

    def reset(self, **options):
        return np.zeros((1, 4), np.uint8), super().reset()[1]


@pytest.mark.parametrize(("pool", "lit"), [(True, [0, 0, 255, 255]), (False, [0, 0, 0, 255])])
def test_max_pooling_joins_the_last_two_frames(pool, lit):
    env = make_env(EnvSpec(factory=lambda: Flicker(9), frame_skip=4, max_pool=pool, resize=False))
    env.reset()
    assert env.step(0)[0][-1, 0].tolist() == lit


def test_a_colour_crop_is_exactly_that_part_of_the_screen():
    with make_env(AIRSTRIKER(grey=False, resize=False, crop=(8, 100, 200, 120))) as env:
        obs, _ = env.reset()
        assert obs in env.observation_space
        assert obs.shape == (12, 120, 200)
        assert obs.any()
        assert np.array_equal(obs[-3:].transpose(1, 2, 0), env.render()[100:220, 8:208])


def test_a_crop_outside_the_screen_is_refused_and_frees_the_emulator():
    with pytest.raises(InputError, match="320 wide and 224 high"):
        make_env(AIRSTRIKER(crop=(0, 0, 400, 10)))
    with make_env(AIRSTRIKER(size=(40, 60))) as env:
        assert env.reset()[0].shape == (4, 40, 60)


def test_each_life_is_an_episode_and_the_result_covers_the_game():
    with make_env(AIRSTRIKER(episodic_life=True)) as env:
        lives, steps, info = [env.reset(seed=0)[1]["lives"]], 0, {}
        while "result" not in info:
            *_, terminated, _, info = env.step(0)
            steps += 1
            if terminated:
                lives.append(env.reset()[1]["lives"])
    assert lives == [3, 2, 1, 3]
    assert info["result"]["steps"] == steps


@pytest.mark.parametrize("game", ["Breakout-Atari2600", "ALE/Breakout-v5"])
@pytest.mark.parametrize("fire", [True, False])
def test_breakout_serves_only_after_fire(game, fire):
    with make_env(EnvSpec(game=game, fire_on_reset=fire)) as env:
        lives = env.reset(seed=0)[1]["lives"]
        assert (min(env.step(0)[4]["lives"] for _ in range(150)) < lives) == fire


def test_ale_frames_are_skipped_once():
    with make_env(EnvSpec(game="ale/pong-v5", noop_max_frames=0)) as env:
        env.reset()
        obs, *_, info = env.step(0)
    assert (obs.shape, info["episode_frame_number"]) == ((4, 84, 84), 4)


@pytest.mark.parametrize(("game", "shape"), [("CartPole-v1", (4,)), ("FrozenLake-v1", (16,))])
def test_other_observations_become_one_vector(game, shape):
    with make_env(EnvSpec(game=game)) as env:
        obs, _ = env.reset()
    assert (obs.shape, obs.dtype) == (shape, np.float32)


def test_continuous_actions_are_refused():
    with pytest.raises(InputError, match="Discrete"):
        make_env(EnvSpec(game="Pendulum-v1"))


def test_a_second_emulator_names_the_way_out():
    with make_env(AIRSTRIKER()), pytest.raises(RetrorigError, match="WorkerPool"):
        make_env(AIRSTRIKER())


def test_an_emulator_left_in_a_cycle_makes_way_for_the_next():
    forgotten = make_env(AIRSTRIKER())
    forgotten.itself = forgotten
    gc.collect()  # Now only a full collection finds it.
    del forgotten
    with make_env(AIRSTRIKER()) as env:
        assert env.reset()[1]["lives"] == 3
