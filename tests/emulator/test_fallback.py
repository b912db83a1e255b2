"""Fast frames are exact or they are off."""

import json
from pathlib import Path

import pytest

from retrorig import EnvSpec, make_env
from retrorig.emulator.core import Emulator
from retrorig.emulator.fast import frames, native
from retrorig.games.consoles import CONSOLES

AIRSTRIKER = "Airstriker-Genesis"
ROUND_OVER = 530
available = pytest.mark.skipif(bool(native.obstacle(CONSOLES["Genesis"])), reason="No fast frames")


def runs_fast():
    with make_env(EnvSpec(game=AIRSTRIKER)) as env:
        env.reset()
        env.step(0)
        return bool(env.unwrapped.backend.emulator._fast)


def doctors_word(cli, game=AIRSTRIKER):
    found = json.loads(cli("doctor", game, "--json"))
    (detail,) = (check["detail"] for check in found["checks"] if check["check"] == "fast frames")
    return found["fast_frames"], detail


def without_a_compiler(patch):
    patch.setattr(native, "LIBRARY", Path("absent.so"))
    patch.setattr(native, "library", native.library.__wrapped__)


def with_another_core(patch):
    patch.setattr(native, "BUILD_ID", "12" * 20)


def with_a_game_that_notices(patch):
    run = frames.FastFrames.run
    patch.setattr(
        frames.FastFrames, "run", lambda fast, n, draw: run(fast, n, draw) if n != 140 else 0
    )


@available
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (without_a_compiler, "without a C compiler"),
        (with_another_core, "need stable-retro 1.0.1"),
        (with_a_game_that_notices, "fast_frames = false|differs"),
    ],
)
def test_whole_frames_are_played_and_that_is_said_once(
    fault, cause, monkeypatch, empty_home, capsys, cli
):
    with monkeypatch.context() as patch:
        fault(patch)
        assert [runs_fast(), runs_fast()] == [False, False]
        (said,) = capsys.readouterr().err.splitlines()
        fast, detail = doctors_word(cli)
        assert not fast
        assert all(any(words in text for words in cause.split("|")) for text in (said, detail))
    assert doctors_word(cli)[0]
    assert runs_fast()


@available
def test_a_damaged_verdict_or_a_home_that_cannot_be_written_changes_nothing(empty_home):
    assert runs_fast()
    (verdict,) = (empty_home / "fast-frames").iterdir()
    verdict.write_text("[")
    assert runs_fast()
    verdict.unlink(), verdict.parent.rmdir(), verdict.parent.touch()
    assert runs_fast()


def test_doctor_says_that_other_games_have_none(cli):
    assert doctors_word(cli, "CartPole-v1") == (False, "off, because only the Genesis has them")


@available
@pytest.mark.parametrize("is_faulty", [False, True])
def test_the_first_check_sees_the_sprites_after_a_rounds_end(
    is_faulty, monkeypatch, empty_home, capsys
):
    picture, statuses = Emulator.picture, set()

    def spoilt_between_rounds(emulator, layers):
        statuses.add(status := emulator.read(0xFF8002, ">u2"))
        is_spoilt = is_faulty and emulator._fast and status == ROUND_OVER
        return picture(emulator, layers) ^ bool(is_spoilt)

    monkeypatch.setattr(Emulator, "picture", spoilt_between_rounds)
    make_env(EnvSpec()).close()
    assert ROUND_OVER in statuses
    assert ("the sprite layer at frame 40" in capsys.readouterr().err) == is_faulty
