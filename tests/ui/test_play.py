"""Real windows on a virtual screen, with real key presses."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import retrorig
from retrorig.emulator.input_log import split_pads
from retrorig.games.consoles import CONSOLES
from retrorig.replays.bk2 import read_replay
from retrorig.ui.pads import Pads

pad = CONSOLES["Genesis"].mask


@pytest.fixture(scope="module")
def screen():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x700x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield {"DISPLAY": f":{int(server.stdout.readline())}", "SDL_AUDIODRIVER": "dummy"}
        server.terminate()


@contextmanager
def window(screen, *arguments):
    """Gives a function that runs xdotool on the command's window, and the command's output."""
    env = os.environ | screen

    def xdotool(words):
        return subprocess.check_output(["xdotool", *words.split()], env=env, timeout=20)

    command = [sys.executable, "-m", "retrorig", *arguments, "--scale=1", "--record"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "F2" in process.stdout.readline()
            find = f"search --sync --onlyvisible --pid {process.pid}"
            for _ in range(5):  # SDL may replace its first window while it sets up.
                with suppress(subprocess.CalledProcessError):
                    xdotool(f"{find} windowfocus --sync sleep 1 getwindowname")
                    break
            yield xdotool, process.stdout
            xdotool("key Escape")
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_a_person_plays_records_and_saves_a_named_state(screen, cli, empty_home):
    with window(screen, "play", "--state", "right") as (xdotool, printed):
        xdotool("keydown Left sleep 0.4 keyup Left key d sleep 0.3 key F2 sleep 0.5 type level1")
        xdotool("key Return sleep 0.3 type my-spot")
        xdotool("key Return")
        assert printed.readline().endswith("my-spot.state\n")
    assert json.loads(cli("states", "show", "my-spot", "--json"))["p2"]["human"]
    assert [path.name for path in empty_home.rglob("*.state")] == ["my-spot.state"]
    (path,) = Path("replays").iterdir()
    assert set(map(split_pads, read_replay(path).pads)) == {(0, 0), (0, pad("LEFT")), (0, pad("Z"))}
    assert "plays as recorded" in cli("replay", "verify", path)


def test_a_person_fights_a_trained_agent(screen, cli):
    retrorig.train(retrorig.Config(workers=1, steps=5, eval_epsilon=0.5, out="r"))
    with window(screen, "play", "--against", "r", "--character", "kaze") as (xdotool, _):
        xdotool("keydown Down sleep 1.5 keyup Down")
    (path,) = Path("replays").iterdir()
    agent, person = map(set, zip(*map(split_pads, read_replay(path).pads), strict=True))
    assert person == {0, pad("DOWN")}
    assert len(agent) > 1
    assert "plays as recorded" in cli("replay", "verify", path)


def test_watch_never_runs_faster_than_the_game(screen):
    started = time.monotonic()
    with window(screen, "watch", "random") as (xdotool, _):
        xdotool("sleep 1.5")
    (path,) = Path("replays").iterdir()
    assert 10 < len(read_replay(path).pads) < 60 * (time.monotonic() - started)


def test_without_a_display_or_a_second_pad_the_cause_is_named(cli, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    said = cli("play", status=2)
    assert "no display" in said and said.endswith("retrorig ui --game Dojo-Genesis\n")
    assert cli("watch", "dojo", status=2).endswith("retrorig ui dojo\n")
    assert "two human" in cli("play", "--against", "random", "--state", "level1", status=2)


def test_a_gamepad_of_any_layout_reaches_the_consoles_pad(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
    from retrorig.ui.window import Window, pygame

    loaded = (Path(part.path) for part in psutil.Process().memory_maps())
    sdl = ctypes.CDLL(
        next(p for p in loaded if "pygame" in str(p) and p.name.startswith("libSDL2-"))
    )
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    Window("", 1).close()  # A second window in one process has gamepads too.
    with closing(Window("", 1)) as window:
        index = sdl.SDL_JoystickAttachVirtual(0, 4, 12, 1)
        virtual = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
        layout = "a:b1,b:b2,x:b0,y:b3,start:b9,dpup:h0.1,dpleft:h0.8,leftx:a2,lefty:a3"
        sdl.SDL_GameControllerAddMapping(
            f"{pygame.Joystick(index).get_guid()},Pad,{layout}".encode()
        )

        def held(axis, hat, buttons):
            sdl.SDL_JoystickSetVirtualAxis(virtual, 2, axis)
            sdl.SDL_JoystickSetVirtualHat(virtual, 0, hat)
            for button in range(12):
                sdl.SDL_JoystickSetVirtualButton(virtual, button, button in buttons)
            for _ in range(2):
                window.show(np.zeros((8, 8, 3), np.uint8), 1000)
            return Pads(CONSOLES["Genesis"]).from_gamepad(*window.gamepads)

        assert held(30_000, 0, {0, 9}) == pad("RIGHT+X+START")
        assert held(5_000, 1 | 8, {1, 7}) == pad("LEFT+UP+A")
