"""Sprites alone, and the benchmark that puts other stages behind them."""

import json
from functools import partial

import numpy as np
import pytest
import stages
from support import DOJO

import retrorig
from retrorig import EnvSpec, InputError, make_env
from retrorig.emulator.fast import native
from retrorig.games.consoles import CONSOLES

available = pytest.mark.skipif(bool(native.obstacle(CONSOLES["Genesis"])), reason="No fast frames")
GROUND = (248, 252, 248)
WHOLE_SCREEN = partial(EnvSpec, grey=False, resize=False, frame_stack=1, max_pool=False)


def played(spec, state="level8", seed=0, steps=12):
    """The last observation below its stamp, the screen, and RAM."""
    with make_env(spec, state) as env:
        np.random.seed(seed)
        env.reset(seed=0)
        for step in range(steps):
            obs = env.step(step % 3)[0]
        return obs.transpose(1, 2, 0)[1:], env.render()[1:], env.unwrapped.get_ram()


@available
def test_sprites_stand_on_a_plain_ground_and_nothing_else_changes():
    whole, screen, ram = played(WHOLE_SCREEN())
    sprites, *rest = played(WHOLE_SCREEN(layers="sprites"))
    np.testing.assert_equal(rest, [screen, ram])
    drawn = (sprites != GROUND).any(-1)
    assert 0.02 < drawn.mean() < 0.2
    assert np.array_equal(sprites[drawn], whole[drawn])
    assert len(np.unique(whole[~drawn], axis=0)) > 5


@available
def test_an_agent_of_sprites_fights_one_of_whole_pictures_and_the_replay_verifies(cli):
    def keeping(seen):
        return lambda obs: seen.append(obs) or 1

    ours, theirs = [], []
    run = retrorig.train(layers="sprites", steps=2, workers=1, buffer_size=400, out="r").path
    spec = retrorig.load_policy(run).spec
    brief = {"episodes": 1, "max_episode_steps": 5, "record": True}
    retrorig.evaluate(keeping(ours), spec, against=keeping(theirs), **brief)
    figures = retrorig.evaluate(keeping(whole := []), spec, layers="all", against=run, **brief)
    assert np.median(ours) == np.median(theirs) == 250 != np.median(whole)
    assert json.loads(cli("replay", "verify", *figures["replays"], "--json"))["frames"] > 30


@pytest.mark.parametrize(
    ("game", "named"), [("Boxing-Atari2600", "Atari2600 core"), ("CartPole-v1", "CartPole-v1")]
)
def test_other_cores_refuse_by_name(game, named):
    with pytest.raises(InputError, match=f"{named} cannot draw its sprites"):
        make_env(EnvSpec(game=game, layers="sprites"))


def test_silhouettes_are_white_on_black_and_pooling_keeps_both_frames():
    drawn = (played(WHOLE_SCREEN(layers="sprites"))[0] != GROUND).any(-1)
    spec = WHOLE_SCREEN(layers="silhouettes")
    assert np.array_equal(played(spec)[0], drawn[..., None] * np.array(GROUND))
    alone, pooled = (played(spec.replace(max_pool=on), steps=2)[0] for on in (False, True))
    assert (pooled >= alone).all() and (pooled > alone).any()


def test_on_the_atari_silhouettes_are_whatever_differs_from_the_ground():
    spec = WHOLE_SCREEN(game="Boxing-Atari2600", layers="silhouettes")
    seen, screen, _ = played(spec, "Start")
    is_canvas = (screen == screen[100, 20]).all(-1)
    assert np.array_equal(seen, np.where(is_canvas[..., None], 0, [255] * 3))
    assert len(np.unique(screen[~is_canvas], axis=0)) > 2


@available
@pytest.mark.parametrize("layers", ["sprites", "silhouettes"])
@pytest.mark.parametrize(("game", "share"), [("Dojo-Genesis", 0), ("Airstriker-Genesis", 0.01)])
def test_an_install_without_the_library_sees_the_same_sprites(game, share, layers, monkeypatch):
    """Airstriker moves its sprites while the screen is drawn, so some are a frame ahead."""

    def seen():
        with make_env(WHOLE_SCREEN(game=game, layers=layers, max_pool=True)) as env:
            env.reset(seed=0)
            env.action_space.seed(0)
            pictures = [env.step(env.action_space.sample())[0] for _ in range(80)]
            return np.array(pictures), env.unwrapped.backend.packs_screens

    natively, packed = seen()
    monkeypatch.setattr(native, "BUILD_ID", "12" * 20)
    from_states, still_packed = seen()
    assert (packed, still_packed) == (True, False)
    assert (natively != from_states).mean() <= share and (natively[0] != natively[-1]).any()


@available
def test_the_benchmark_puts_a_new_moving_stage_behind_recoloured_fighters():
    (stage,) = stages.draw_stages([DOJO / "level1.state"])
    assert stage.shape == (224, 256, 3)
    busy = np.random.default_rng(0).integers(256, size=(5, 224, 256, 3), dtype=np.uint8)
    spec = WHOLE_SCREEN(wrappers=[partial(stages.Stages, pictures=busy)])
    drawn = (played(WHOLE_SCREEN(layers="sprites"))[0] != GROUND).any(-1)
    one, two = (played(spec, seed=seed)[0] for seed in (0, 2))
    assert (one != two).any(-1)[~drawn].mean() > 0.9
    assert (one != two).any(-1)[drawn].mean() > 0.5
    alone = played(spec.replace(layers="sprites"))[0]
    assert np.array_equal(alone[drawn], one[drawn])
    assert (alone[~drawn] == GROUND).all()
