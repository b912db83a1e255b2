import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import LEVEL1, SHARED, STREET_FIGHTER, payload_of

from retrorig import EnvSpec, InputError, WorkerPool
from retrorig.replays.bk2 import LIMIT_BYTES, read_replay
from retrorig.replays.playback import open_playback

BEST = SHARED / "replays" / "best.bk2"


@pytest.fixture(scope="module")
def fight(tmp_path_factory):
    with WorkerPool(EnvSpec(max_episode_steps=110), 1, record=tmp_path_factory.mktemp("r")) as pool:
        pool.reset()
        for _ in range(110):
            pool.send([22], values=[1.5])
            info = pool.receive().info[0]
    return Path(info["result"]["replay"])


def rezipped(source, **changes):
    names = {"header": "Header.txt", "log": "Input Log.txt", "state": "Core.bin"}
    changes = {names.get(key, "retrorig.json"): change for key, change in changes.items()}
    file = io.BytesIO()
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            if (data := changes.get(name, bytes)(old.read(name))) is not None:
                new.writestr(name, data)
    return file.getvalue()


@pytest.mark.skipif(not BEST.exists(), reason="other people's replays are not here")
def test_a_gym_retro_replay_verifies(cli):
    found = json.loads(cli("replay", "verify", BEST, "--json"))
    assert (found["frames"], found["variables"]["score"]) == (1783, 200)


def test_an_old_name_another_key_order_and_crlf_are_read():
    with zipfile.ZipFile("old.bk2", "w") as archive:
        archive.writestr("Header.txt", "Platform GEN\r\nGameName Airstriker-Genesis\r\n")
        archive.writestr("Input Log.txt", "[Input]\r\nP1 Left|P1 B|\r\n|..|..|\r\n|..|LB|\r\n")
        archive.writestr("Core.bin", LEVEL1)
    playback = open_playback(Path("old.bk2"))
    assert playback.game.retro_name == "Airstriker-Genesis-v0"
    assert list(playback.replay.pads) == [0, playback.game.console.mask("LEFT+B")]


def test_info_gives_the_result_and_verify_names_the_first_checkpoint_that_differs(cli, fight):
    info = json.loads(cli("replay", "info", fight, "--json"))
    assert (info["game"], info["state"], info["result"]["steps"]) == ("Dojo-Genesis", "level1", 110)

    def one_row_changed(log):
        lines = log.split(b"\n")
        lines[400:410] = [b"|..|....U.......|"] * 10
        return b"\n".join(lines)

    Path("edited.bk2").write_bytes(rezipped(fight, log=one_row_changed))
    assert "checkpoint of frame 600" in cli("replay", "verify", "edited.bk2", status=1)


def test_a_state_is_captured_from_any_frame(cli, fight):
    cli("states", "capture", "--replay", fight, "--frame", 300, "--out", "mid")
    ram = next(e.ram() for played, e in open_playback(fight).frames(int) if played == 300)
    assert payload_of("mid.state")[16 : 16 + len(ram)] == ram
    late = ("states", "capture", "--replay", fight, "--frame", 9999, "--out", "x")
    assert "no frame 9999" in cli(*late, status=2)


def test_video_needs_no_display_and_no_ffmpeg_and_has_the_games_picture_and_sound(
    cli, fight, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("DISPLAY", raising=False)
    cli("replay", "video", fight, "--out", "a: b/x.mp4", "--start", 1, "--seconds", 2)
    with av.open("./a: b/x.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    with av.open("./a: b/x.mp4") as video:
        sound = np.concatenate([frame.to_ndarray() for frame in video.decode(audio=0)], axis=1)
    screen = next(e.screen() for played, e in open_playback(fight).frames(int) if played == 61)
    assert (len(frames), frames[0].shape) == (120, (448, 512, 3))
    assert np.abs(frames[0][::2, ::2].astype(int) - screen).mean() < 4
    assert sound.shape[1] / 44_100 == pytest.approx(2, abs=0.1)
    assert sound.std() > 0.001


def test_a_gif_is_exact_and_the_overlay_adds_a_strip(cli, fight):
    cli("replay", "video", fight, "--out", "x.gif", "--seconds", 1, "--scale", 2, "--overlay")
    screen = next(emulator.screen() for _, emulator in open_playback(fight).frames(int))
    with Image.open("x.gif") as gif:
        first = np.array(gif.convert("RGB"))
        gif.seek(gif.n_frames - 1)
        caption = np.array(gif.convert("RGB"))[-36:]
    assert first.shape == (448 + 72, 512, 3)
    assert np.abs(first[:448].astype(int) - screen.repeat(2, 0).repeat(2, 1)).max() <= 2
    assert first[-36:].max() < 50 < 200 < caption.max()
    assert ("fireball", 1.5) in read_replay(fight).notes["decisions"].values()


BAD = {
    "empty": (lambda path: b"", "is empty"),
    "cut off": (lambda path: path.read_bytes()[:5000], "cut off"),
    "not a zip": (lambda path: b"hello", "not a zip"),
    "no state": (lambda path: rezipped(path, state=lambda _: None), "no Core.bin"),
    "too big": (lambda path: rezipped(path, state=lambda _: bytes(LIMIT_BYTES + 1)), "64 MiB"),
    "bad notes": (lambda path: rezipped(path, notes=lambda _: b"[]"), "is damaged"),
    "newer": (lambda path: rezipped(path, notes=lambda _: b'{"format_version": 9}'), "Upgrade"),
    "short state": (lambda path: rezipped(path, state=lambda s: s[:-9]), "rejects"),
    "other ROM": (
        lambda path: rezipped(path, notes=lambda n: n.replace(b'sha1": "', b'sha1": "0')),
        "recorded on the ROM",
    ),
    "no ROM": (
        lambda path: rezipped(
            path, header=lambda h: h.replace(b"Dojo-Genesis", STREET_FIGHTER.encode())
        ),
        "retrorig roms import",
    ),
    "hangs": (
        lambda path: rezipped(path, state=lambda s: s[:70_000].ljust(len(s), b"\0")),
        "hangs",
    ),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_replay_is_refused_with_the_cause_and_leaves_no_file(cli, fight, kind, monkeypatch):
    monkeypatch.setattr("retrorig.pool.isolated._JOB_HANG_SECONDS", 1.0)
    make, cause = BAD[kind]
    Path("bad.bk2").write_bytes(make(fight))
    assert cause in cli("replay", "video", "bad.bk2", status=2)
    assert [path.name for path in Path().iterdir()] == ["bad.bk2"]


@given(st.data())
def test_a_damaged_replay_reads_the_same_or_is_refused(fight, data):
    damaged, path = bytearray(fight.read_bytes()), fight.with_name("damaged.bk2")
    for _ in range(data.draw(st.integers(1, 3))):
        damaged[data.draw(st.integers(-300, 600))] = data.draw(st.integers(0, 255))
    path.write_bytes(damaged)
    with suppress(InputError):
        assert read_replay(path).pads == read_replay(fight).pads
