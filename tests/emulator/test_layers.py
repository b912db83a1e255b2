"""Sprites alone, and the benchmark that puts other stages behind them."""

import json
import tomllib
from functools import partial

import numpy as np
import pytest
import stages
from support import DOJO, STREET_FIGHTER

import retrorig
from retrorig import EnvSpec, InputError, make_env
from retrorig.emulator.fast import native
from retrorig.games.consoles import CONSOLES

available = pytest.mark.skipif(bool(native.obstacle(CONSOLES["Genesis"])), reason="No fast frames")
GROUND = (248, 252, 248)
WHOLE_SCREEN = partial(EnvSpec, grey=False, resize=False, frame_stack=1, max_pool=False)


def played(spec, state="level8", seed=0):
    """The last observation below its stamp, the screen, and RAM."""
    with make_env(spec, state) as env:
        np.random.seed(seed)
        env.reset(seed=0)
        for step in range(12):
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


@available
def test_street_fighters_preset_has_sprites_where_they_can_be_drawn(cli, monkeypatch):
    command = ("preset", "--game", STREET_FIGHTER, "--hardware", "cpu")
    preset = tomllib.loads(cli(*command))
    assert (preset["layers"], preset["network"]) == ("sprites", "deep-axes")
    monkeypatch.setattr(native, "BUILD_ID", "12" * 20)
    assert tomllib.loads(cli(*command))["layers"] == "all"
    with pytest.raises(InputError, match=r'need stable-retro 1.0.1.*Set layers = "all"'):
        make_env(EnvSpec(layers="sprites"))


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
