import numpy as np
import pytest

from retrorig import EnvSpec, WorkerPool, make_env

SEEN = {"noop_max_frames": 0, "frame_stack": 1, "resize": False, "grey": False}


@pytest.mark.parametrize("game", ["Airstriker-Genesis", "ALE/Breakout-v5"])
@pytest.mark.parametrize("late", [3, 16, 18])
def test_the_agent_sees_the_frames_of_so_long_ago_and_is_paid_at_once(game, late):
    def played(skip, **settings):
        with make_env(EnvSpec(game=game, frame_skip=skip, **SEEN, **settings)) as env:
            first = env.reset(seed=0)[0]
            steps = [env.step(1) for _ in range(160 // skip)]
        return [first, *(step[0] for step in steps)], steps[-1][-1]

    frames, info = played(1, fast_frames=False)
    seen, late_info = played(4, reaction_frames=late)
    for step, obs in enumerate(seen):
        then = max(0, 4 * step - late)
        assert np.array_equal(obs, np.maximum(frames[then], frames[max(0, then - 1)])), step
    assert len({obs.tobytes() for obs in seen}) > 5
    assert late_info == info


@pytest.mark.parametrize(("own", "other"), [(12, 0), (0, 12), (6, 12)])
def test_each_side_of_a_fight_has_its_own_delay(own, other):
    def frames(*delays):
        agent, opponent = (EnvSpec(reaction_frames=n, **SEEN) for n in delays)
        opponent = opponent.replace(max_pool=False, frame_skip=6)
        with WorkerPool(agent, 1, ["versus"], _opponents=[opponent]) as pool:
            pool.reset(0)
            return [
                (pool.step([(1, 1)]).obs[0], pool.opponent_frame(0, opponent)["pixels"].copy())
                for _ in range(5)
            ]

    prompt, late = frames(0, 0), frames(own, other)
    assert not np.array_equal(prompt[-1][1], prompt[-2][1])
    for side, delay in enumerate((own, other)):
        assert np.array_equal(late[-1][side], prompt[-1 - delay // 6][side])
