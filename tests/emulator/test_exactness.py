"""Fast frames against plain ones."""

import json
import re
import shutil
import subprocess
import zlib
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import styles
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import CHECKOUT

from retrorig import EnvSpec, WorkerPool, make_env
from retrorig.emulator.core import Emulator
from retrorig.emulator.fast import native
from retrorig.emulator.fast_check import difference
from retrorig.games.consoles import CONSOLES
from retrorig.tasks.opening import open_game

pytestmark = pytest.mark.skipif(
    bool(why := native.obstacle(CONSOLES["Genesis"])), reason=f"No fast frames: {why}"
)
COUNTERS = ("collisions", "overflows", "timer_a", "timer_b", "history", "frames")


@pytest.fixture(scope="module")
def witness(tmp_path_factory):
    """witness.c as a game, whose episodes end on all sorts of frames."""
    if not shutil.which("m68k-linux-gnu-gcc"):
        pytest.skip("needs Debian's gcc-m68k-linux-gnu")
    (folder := tmp_path_factory.mktemp("games") / "Witness-Genesis").mkdir()
    console, program = CHECKOUT / "tools/dojo/console", folder.with_name("program")
    flags = [
        "-m68000",
        "-O1",
        "-ffreestanding",
        "-nostdlib",
        "-fno-pic",
        "-static",
        "-Wl,--build-id=none",
    ]
    sources = console / "start.S", Path(__file__).with_name("witness.c")
    linking = "-T", console / "cartridge.ld", "-Wl,--build-id=none,-z,noexecstack", "-o", program
    subprocess.run(["m68k-linux-gnu-gcc", *flags, *sources, *linking], check=True)
    subprocess.run(["m68k-linux-gnu-objcopy", "-Obinary", program, folder / "rom.md"], check=True)
    info = {name: {"address": 0xFF8000 + 2 * n, "type": ">u2"} for n, name in enumerate(COUNTERS)}
    ends = {"variables": {"overflows": {"op": "greater-than", "reference": 150}}}
    scenario = {"reward": {"variables": {"collisions": {"reward": 1}}}, "done": ends}
    (folder / "data.json").write_text(json.dumps({"info": info}))
    (folder / "scenario.json").write_text(json.dumps(scenario))
    return folder


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """A scenario for Airstriker that writes RAM, and ends on its 43rd frame."""
    folder = tmp_path_factory.mktemp("scripted")
    pay = "n = 0\nfunction pay() n = n + 1; data.score = data.score + n % 3; return data.score end"
    (folder / "s.lua").write_text(f"{pay}\nfunction stop() return n > 42 end")
    calls = {"reward": {"script": "lua:pay"}, "done": {"script": "lua:stop"}}
    scenario = {"scripts": ["s.lua"], "crop": [8, 4, 250, 200]} | calls
    (folder / "s.json").write_text(json.dumps(scenario))
    return folder / "s.json"


def test_the_addresses_are_those_of_the_cores_symbol_table():
    table = subprocess.check_output(["nm", "-S", native.core_path()], text=True)
    listed = native.LIBRARY.with_name("symbols.h").read_text()
    entries = re.findall(r"AT_(\w+) = 0x(\w+)(?:, SIZE_\w+ = 0x(\w+))?", listed)
    assert len(entries) == listed.count("AT_") > 50
    for name, address, size in entries:
        assert re.search(rf"^0*{address} 0*{size or '[0-9a-f]+'} \w {name}$", table, re.M), name


def test_every_packed_colour_is_unpacked_and_turned_grey_as_a_plain_one():
    packed = np.arange(2**16, dtype="<u2").reshape(256, 256)
    rgb = np.stack([packed >> 8 & 0xF8, packed >> 3 & 0xFC, packed << 3 & 0xF8], -1).astype("u1")
    grey = cv2.cvtColor(packed[..., None].view("u1"), cv2.COLOR_BGR5652GRAY)
    assert np.array_equal(rgb, cv2.cvtColor(packed[..., None].view("u1"), cv2.COLOR_BGR5652RGB))
    assert np.array_equal(grey, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))


def test_a_game_reads_the_same_collisions_overflows_and_timers(witness):
    game = open_game(EnvSpec(game=witness))
    opener = partial(
        Emulator, game.build_spec.game, game.build_spec.rom, game.build_spec.integration
    )
    assert difference(opener, game.states.get(None), 1000) is None
    with closing(opener()) as emulator:
        emulator.go_native()
        emulator.load(game.states.get(None))
        for _ in range(600):
            emulator.step(draw=False)
        assert emulator._fast
        assert min(emulator.variables()[name] for name in COUNTERS[:4]) > 100


def played(spec, state, seed, frames=200):
    """All that can be seen of some random steps."""
    rng, seen = np.random.default_rng(seed), []
    with make_env(spec, state) as env:
        emulator = env.unwrapped.backend.emulator
        seen.append(zlib.crc32(env.reset(seed=seed)[0]))
        assert bool(emulator._fast) == spec.fast_frames
        for step in range(frames // env.unwrapped._settings.frame_skip):
            action = rng.integers(env.action_space.n, size=2 if state == "versus" else None)
            obs, *outcome = env.step(action)
            seen.append([zlib.crc32(obs), *outcome, zlib.crc32(emulator.ram())])
            if step % 11 == 0:
                seen.append(zlib.crc32(env.render().tobytes()))
            if any(outcome[1:3]):
                seen.append(zlib.crc32(env.reset()[0]))
    return seen


SETTINGS = st.fixed_dictionaries(
    {
        "frame_skip": st.integers(1, 9),
        "max_pool": st.booleans(),
        "sticky_probability": st.sampled_from([0, 0.4]),
        "noop_max_frames": st.sampled_from([0, 7]),
        "grey": st.booleans(),
        "layers": st.sampled_from(["all", "sprites"]),
        "crop": st.sampled_from([(), (3, 17, 201, 150)]),
    }
)


@pytest.mark.parametrize("kind", ["witness", "lua", "two players"])
@settings(max_examples=4)
@given(chosen=SETTINGS, seed=st.integers(0, 99))
@example(chosen={"frame_skip": 9, "layers": "sprites", "grey": False}, seed=0)
def test_both_paths_give_the_same_steps(witness, scripted, kind, chosen, seed):
    game, state = {
        "witness": ({"game": witness}, None),
        "lua": ({"game": "Airstriker-Genesis", "scenario": scripted}, None),
        "two players": ({"side": "either"}, "versus"),
    }[kind]
    spec = EnvSpec(**game, **chosen)
    fast = played(spec, state, seed)
    assert fast == played(spec.replace(fast_frames=False), state, seed)
    assert state or any(isinstance(step, list) and step[2] for step in fast)


@pytest.mark.parametrize(
    "chosen", [{"episode": "round"}, {"observation": "features", "wrappers": [styles.ReadsRam]}]
)
def test_a_fight_is_the_same_across_the_end_of_a_round(chosen):
    spec = EnvSpec(**chosen)
    fast = played(spec, "level8", 0, 1800)
    assert fast == played(spec.replace(fast_frames=False), "level8", 0, 1800)
    assert any(isinstance(step, list) and step[4]["round_over"] for step in fast)


def test_a_saved_state_and_a_wrapper_get_the_sound_that_was_skipped():
    def heard(fast):
        spec = EnvSpec(game="Airstriker-Genesis", fast_frames=fast, wrappers=[styles.Meddles])
        with WorkerPool(spec, 1) as pool, make_env(spec) as env:
            pool.reset(seed=0), env.reset(seed=0)
            for step in range(40):
                pool.send([action := 5 * (step % 2)])
                env.step(action), pool.receive()
            core, saved = env.unwrapped.em, pool.save_state(0)
            sounds = [core.get_audio()]
            core.set_state(saved)
            sounds += [core.step() or core.get_audio() for _ in range(3)]
            env.reset()
            assert bool(env.unwrapped.backend.emulator._fast) == fast
        assert all(sound.std() > 10 for sound in sounds)
        return np.concatenate(sounds)

    assert np.array_equal(heard(True), heard(False))
