"""The keywords and members of stable_retro.make, beside stock stable-retro itself."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import stable_retro
from stored import RUNS
from support import DOJO

import retrorig
from retrorig import EnvSpec, InputError, make_env
from retrorig.buffers.frames import FrameStore
from retrorig.games.catalog import store
from retrorig.replays.playback import open_playback, verify
from retrorig.store.run import Run

pytestmark = pytest.mark.filterwarnings("ignore:An episode on state")


@pytest.fixture
def stock():
    for folder in (store(), DOJO.parent):
        stable_retro.data.add_custom_integration(str(folder))
    every = stable_retro.data.Integrations.ALL
    yield lambda *where, **more: stable_retro.make(*where, inttype=every, render_mode=None, **more)
    stable_retro.data.Integrations.clear_custom_paths()


class Witness(gymnasium.Wrapper):
    """Notes what it is given, by the members of the environment that it wraps."""

    def __init__(self, env, seen):
        super().__init__(env)
        self.seen = seen
        env.multi_rewards = True
        names = "buttons num_buttons button_combos players system gamename statename movie img"
        seen += [getattr(env, name) for name in (*names.split(), "use_restricted_actions")]
        seen += [env.action_space, isinstance(env.unwrapped, stable_retro.RetroEnv)]

    def reset(self, **options):
        obs, info = self.env.reset(**options)
        self.seen.append(info)
        return obs, info

    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        env = self.env
        self.seen += [
            env.get_action_meaning(action),
            np.array(env.action_to_array(action)).tolist(),
        ]
        self.seen += [
            reward,
            env.compute_step(),
            hash((env.get_ram().tobytes(), env.img.tobytes())),
        ]
        return obs, np.sum(reward), *rest


def play(env, steps=60):
    env.reset()
    env.action_space.seed(0)
    for _ in range(steps):
        action = env.action_space.sample()
        if env.unwrapped.system == "Atari2600":
            action *= np.tile([name is not None for name in env.unwrapped.buttons], 2)
        env.step(action)


@pytest.mark.parametrize(
    ("game", "state", "buttons", "players"),
    [
        ("Airstriker-Genesis-v0", None, "discrete", 1),
        ("Airstriker-Genesis-v0", None, "multi_discrete", 1),
        ("Dojo-Genesis", "versus", "filtered", 2),
        ("Dojo-Genesis", "versus", "discrete", 2),
        ("Pong-Atari2600-v0", None, "all", 2),
    ],
)
def test_the_first_wrapper_gets_what_make_gives(game, state, buttons, players, stock):
    theirs, ours = [], []
    mode = stable_retro.Actions[buttons.upper()]
    start = state or stable_retro.State.DEFAULT
    with Witness(stock(game, start, use_restricted_actions=mode, players=players), theirs) as env:
        play(env)
    settings = {"raw": True, "buttons": buttons, "players": players}
    spec = EnvSpec(game=game, wrappers=[lambda env: Witness(env, ours)], **settings)
    with make_env(spec, state) as env:
        play(env)
    assert ours == theirs


@pytest.mark.parametrize("buttons", ["auto", "multi_discrete", "filtered"])
def test_two_pads_are_played_in_a_pool_and_recorded(buttons):
    actions = {"actions": ["NOOP", "LEFT"]} if buttons == "auto" else {}
    spec = EnvSpec(players=2, buttons=buttons, noop_max_frames=0, max_episode_steps=40, **actions)
    with retrorig.WorkerPool(spec, 1, ["versus"], record="replays") as pool:
        action = np.arange(24) == 12 + 6
        if buttons == "auto":
            assert pool.action_names == ("NOOP", "LEFT", "2:LEFT", "LEFT+2:LEFT")
            action = 2
        elif buttons == "multi_discrete":
            half = len(pool.action_space.nvec) // 2
            action = (np.arange(2 * half) == half + 1).astype(int)
        pool.reset()
        first, *_, last = (pool.step([action]).info[0] for _ in range(40))
    assert last["enemy_x"] < first["enemy_x"] - 50
    playback = open_playback(Path(last["result"]["replay"]))
    assert (playback.replay.players, verify(playback, lambda: None)["first_difference"]) == (
        2,
        None,
    )


def test_two_pads_can_be_learned_and_are_no_fight():
    tiny = {"workers": 1, "hidden_units": 8, "buffer_size": 99, "max_episode_steps": 5}
    run = retrorig.train(game="Pong-Atari2600", players=2, actions=["UP", "DOWN"], steps=8, **tiny)
    assert list(retrorig.evaluate(run, episodes=1)["states"]) == ["Start.2P"]
    assert retrorig.load_policy(run).agent.policy.network.actions == 4
    with pytest.raises(InputError, match="set as_fight = false"):
        make_env(EnvSpec(players=2, as_fight=True))


def test_an_action_of_two_parts_is_no_pair_of_players():
    Path("s.json").write_text('{"actions": [[[], ["LEFT"]], [[], ["B"]]]}')
    spec = EnvSpec(game="Airstriker-Genesis", raw=True, scenario="s.json", buttons="multi_discrete")
    with make_env(spec) as env:
        env.reset()
        env.step([1, 1])
        assert (
            env.unwrapped.em.get_state() and env.unwrapped.backend.emulator.input_log.pads[-1] == 65
        )
        with pytest.raises(InputError, match="There is no action"):
            env.step([2, 0])


def test_a_wrapper_can_record_movies():
    def recording(env):
        env.auto_record(".")
        return env

    with make_env(EnvSpec(game="Airstriker-Genesis", raw=True, wrappers=[recording])) as env:
        play(env, 5)
        play(env, 7)
    files = [Path(f"Airstriker-Genesis-v0-Level1-00000{number}.bk2") for number in (0, 1)]
    assert [len(open_playback(file).replay.pads) for file in files] == [6, 8]


def test_a_stored_raw_runs_wrappers_keep_the_variables_of_a_reset():
    run = Run(shutil.copytree(RUNS / "demos", Path("r")))
    text = run.config_path.read_text().replace("raw = false", "raw = true")
    run.config_path.write_text(text.replace("wrappers = []", 'wrappers = ["styles:ButtonCombos"]'))
    seen = []
    stored = run.config(True, wrappers=[lambda env: Witness(env, seen)]).env
    with make_env(EnvSpec(raw=True, wrappers=stored.wrappers)) as env:
        env.reset()
    assert "health" in seen[-1]


def test_zeros_fill_the_first_stacks_in_a_pool_and_in_the_buffer():
    spec = EnvSpec(game="Airstriker-Genesis", stack_padding="zeros", max_episode_steps=5)
    with retrorig.WorkerPool(spec, 1) as pool:
        frames, worker = FrameStore(pool.frame_shapes, 4, 1, 99, padding="zeros"), np.arange(1)
        seen = [pool.reset()]
        frames.begin(worker, {"pixels": seen[0]})
        times = [0]
        for _ in range(7):
            frames.add(np.zeros(1), step := pool.step([0]), worker)
            seen.append(step.obs)
            times.append(frames.newest[0])
    assert [int(obs[0].any((1, 2)).sum()) for obs in seen] == [1, 2, 3, 4, 4, 1, 2, 3]
    assert all(obs[0, -1].any() for obs in seen)
    stacks = frames.stacks(np.array(times), np.zeros(8, int))["pixels"]
    np.testing.assert_array_equal(stacks, np.concatenate(seen))
