import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import vector
from support import Counter, Undecided

import retrorig
from retrorig import EnvSpec, InputError, WorkerPool

pytestmark = pytest.mark.filterwarnings("ignore:.*(unwrapped version|infinity|alternative render)")
# These two make a second environment while the first is open.
ONE_EMULATOR = {"skip_render_check": True, "skip_close_check": True}


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make("retrorig/Dojo-v0").unwrapped,
        lambda: gymnasium.make("retrorig/Dojo-v0", observation="both", state="level8"),
        lambda: gymnasium.make("retrorig/Game-v0", game="Pong-Atari2600", sticky_probability=0.3),
        lambda: retrorig.make_env(EnvSpec(game="Airstriker-Genesis", episodic_life=True)),
    ],
)
def test_single_environments_pass_gymnasiums_check(make):
    with make() as env:
        check_env(env, **ONE_EMULATOR)


def test_a_registered_environment_renders_and_changes_state_on_reset():
    with gymnasium.make("retrorig/Dojo-v0", render_mode="rgb_array", size=42) as env:
        obs, info = env.reset(options={"state": "level1@5"})
        assert (obs.shape, info["state"]) == ((4, 42, 42), "level1@5")
        assert env.reset()[1]["state"] == "level1@5"
        assert (env.render().shape, env.metadata["render_fps"]) == ((224, 256, 3), 10)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_pool_steps_as_gymnasiums_own_vector_environment_does(mode):
    spec = EnvSpec(game="CartPole-v1", max_episode_steps=12)
    makers = [lambda: gymnasium.make("CartPole-v1", max_episode_steps=12)] * 3
    ours, theirs = (
        vector.RecordEpisodeStatistics(envs)
        for envs in (
            retrorig.as_gymnasium(WorkerPool(spec, 3), mode),
            gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode),
        )
    )
    assert ours.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    np.testing.assert_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    first_game, endings = np.ones(3, bool), set()
    for time in range(13):  # Later games have other seeds.
        actions = np.array([0, 1, time % 2])
        (obs, *got, info), (their_obs, *wanted, their_info) = (
            ours.step(actions),
            theirs.step(actions),
        )
        np.testing.assert_equal(got, wanted)
        for worker in np.flatnonzero(first_game):
            seen, their_seen = obs, their_obs
            if got[1][worker] or got[2][worker]:
                first_game[worker] = False
                endings.add("terminated" if got[1][worker] else "truncated")
                assert info["episode"]["r"][worker] == their_info["episode"]["r"][worker]
                if mode == "SameStep":
                    seen, their_seen = info["final_obs"], their_info["final_obs"]
            np.testing.assert_equal(seen[worker], their_seen[worker])
    ours.close()
    assert endings == {"terminated", "truncated"}


def test_the_step_after_an_ending_shows_the_new_games_first_frame():
    envs = retrorig.as_gymnasium(WorkerPool(EnvSpec(factory=Counter), 1))
    envs.reset()
    steps = [envs.step([1]) for _ in range(5)]
    envs.close()
    assert [(s[0][0, 0], s[1][0]) for s in steps] == [(1, 2), (2, 2), (3, 2), (0, 0), (1, 2)]


def test_dojo_plays_under_gymnasiums_vector_wrappers():
    envs = gymnasium.make_vec(
        "retrorig/Dojo-v0", 2, state=["level1", "level8"], max_episode_steps=5
    )
    pool = envs.pool
    for wrapper in (
        vector.RecordEpisodeStatistics,
        vector.FlattenObservation,
        vector.NormalizeObservation,
        vector.NormalizeReward,
        vector.DictInfoToList,
    ):
        envs = wrapper(envs)
    envs.reset(seed=0)
    pool.set_state(0, "level3")
    steps = [envs.step(envs.action_space.sample()) for _ in range(7)]
    assert [screen.shape for screen in envs.render()] == [(224, 256, 3)] * 2
    envs.close()
    assert steps[-1][0].shape == (2, 4 * 84 * 84)
    assert [(info["episode"]["l"], info["result"]["steps"]) for info in steps[4][4]] == [(5, 5)] * 2
    assert [info["state"] for info in steps[-1][4]] == ["level3", "level8"]


def test_bad_arguments_name_the_fix_and_leave_the_pool_working():
    with WorkerPool(EnvSpec(factory=Counter), 2) as pool:
        with pytest.raises(InputError, match="Use NextStep or SameStep"):
            retrorig.as_gymnasium(pool, "Disabled")
        for seed in (-1, [1], "x", 0.5):
            with pytest.raises(InputError, match="seed"):
                pool.reset(seed)
        assert pool.reset([1, None]).shape == (2, 2)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_no_workers_info_is_cast_to_the_type_of_anothers(mode):
    spec = EnvSpec(factory=Counter, wrappers=[Undecided], max_episode_steps=1)
    envs = retrorig.as_gymnasium(WorkerPool(spec, 2), mode)
    envs.reset()
    info = envs.step([0, 1])[4]
    envs.close()
    result = info.get("final_info", info)["result"]
    assert (result["won"].tolist(), result["share"].tolist()) == ([False, None], [0, 0.5])
