import numpy as np
import pytest

import retrorig
from retrorig import EnvSpec, InputError, make_env, make_parallel_env

SEEN = {"frame_stack": 1, "noop_max_frames": 0}


def test_the_picture_is_flipped_whenever_the_agent_faces_left():
    def played(mirror):
        with make_env(EnvSpec(mirror=mirror, **SEEN), "versus") as env:
            jump = env.get_wrapper_attr("action_names").index("UF")
            env.reset(seed=0)
            return [env.step(jump) for _ in range(60)]

    flips = set()
    for (plain, *paid, info), (seen, *paid_too, _) in zip(played(False), played(True), strict=True):
        assert paid == paid_too
        assert np.array_equal(seen[:, 0], plain[:, 0])  # The stamp reads the same way.
        if info["agent_x"] != info["opponent_x"]:
            flips.add(flipped := info["agent_x"] > info["opponent_x"])
            assert np.array_equal(seen[:, 1:], plain[:, 1:, ::-1] if flipped else plain[:, 1:])
    assert flips == {False, True}


def test_each_side_of_a_fight_sees_itself_on_the_left():
    env = make_parallel_env(EnvSpec(mirror=True, **SEEN), "versus")
    try:
        obs, _ = env.reset(seed=0)
    finally:
        env.close()
    assert np.array_equal(obs["left"][:, 1:], obs["right"][:, 1:, ::-1])
    assert not np.array_equal(obs["left"][:, 1:], obs["right"][:, 1:])


def test_each_side_sees_which_of_its_own_moves_is_under_way():
    env = make_parallel_env(EnvSpec(show_move=True, size=50, **SEEN), "versus")
    jump_and_kick, crouch, idle = 21, 3, 0
    try:
        seen = [env.reset(seed=0)[0]]
        seen += [
            env.step({"left": move, "right": crouch})[0] for move in [jump_and_kick, *[idle] * 4]
        ]
    finally:
        env.close()
    marked = {side: [set(obs[side][0, 1].nonzero()[0] // 2) for obs in seen] for side in seen[0]}
    assert marked["left"] == [set(), *[{jump_and_kick}] * 3, {idle}, {idle}]
    assert marked["right"] == [set(), *[{crouch}] * 5]


def test_the_move_is_shown_beside_features_too():
    with make_env(EnvSpec(show_move=True, observation="both", size=50, **SEEN)) as env:
        env.reset(seed=0)
        assert set(env.step(3)[0]["pixels"][0, 1].nonzero()[0] // 2) == {3}


def test_training_mirrors_unless_an_action_goes_by_the_screen():
    def mirrors(**settings):
        return retrorig.preset(hardware="cpu", **settings).env.fight.mirror

    assert mirrors()
    assert mirrors(game="Boxing-Atari2600")
    assert not mirrors(macros=["D, left+LP"])
    assert not mirrors(game="Airstriker-Genesis")
    with pytest.raises(InputError, match="mirror: hides which way LEFT is"):
        mirrors(mirror=True, actions=["LEFT", "LP"])
