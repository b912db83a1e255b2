"""Snapshots, and fast frames on the states of all of stable-retro's Genesis games."""

import random
import zlib
from contextlib import closing

import pytest

from retrorig.emulator.core import Emulator
from retrorig.emulator.fast import native
from retrorig.emulator.still import draw_still
from retrorig.games.catalog import STOCK, find_game
from retrorig.games.consoles import CONSOLES
from retrorig.games.reading import read_integration
from retrorig.games.states import find_state, read_state

WHY_NOT = native.obstacle(CONSOLES["Genesis"])
needs_fast_frames = pytest.mark.skipif(bool(WHY_NOT), reason=f"No fast frames: {WHY_NOT}")
Z80_RAM = slice(0x10010, 0x12010)


def dojo():
    game = find_game("Dojo-Genesis")
    return closing(Emulator(game, game.rom, read_integration(game)))


def play(emulator, frames, seed=0):
    rng, seen = random.Random(seed), []
    for frame in range(frames):
        if frame % 5 == 2:
            emulator.press(rng.getrandbits(12) & ~0b1100)
        emulator.step(draw=False)
        seen.append(zlib.crc32(emulator.ram()))
    return [*seen, zlib.crc32(emulator.screen().tobytes())]


@pytest.mark.parametrize("fast", [False, pytest.param(True, marks=needs_fast_frames)])
def test_going_back_repeats_the_play_even_after_another_state(fast):
    with dojo() as emulator:
        if fast:
            emulator.go_native()
        emulator.load(find_state(emulator.game, "level8"))
        before = play(emulator, 150)
        snapshot = emulator.snapshot()
        after = play(emulator, 140, seed=1)
        emulator.load(find_state(emulator.game, "versus"))
        play(emulator, 10)
        emulator.go_back(snapshot)
        if fast:
            assert zlib.crc32(emulator.screen().tobytes()) == before[-1]
        assert play(emulator, 140, seed=1) == after
        assert bool(emulator._fast) == fast
        emulator.save()  # With fast frames, this plays the log again and compares the RAM.
        assert zlib.crc32(emulator.ram()) == after[-2]


def shown_and_heard(emulator, state, frames=12):
    """With the 68000 halted, the video chip draws on and the game's own sound driver runs."""
    draw_still(emulator, state)
    seen = []
    for frame in range(1, frames + 1):
        emulator.step(draw=frame % 6 == 0)
        if frame % 6 == 0:
            seen += [zlib.crc32(emulator.picture(layers)) for layers in native.LAYERS]
            seen.append(zlib.crc32(emulator.core.get_state()[Z80_RAM]))
    return seen


@needs_fast_frames
def test_fast_frames_are_exact_on_a_state_of_each_of_stable_retros_genesis_games():
    folders = sorted(STOCK.glob("*/*-Genesis*"))
    states = [read_state(path) for one in folders for path in sorted(one.glob("*.state"))[:1]]
    traces = {}
    for fast in (False, True):
        with dojo() as emulator:
            assert emulator.go_native(native.LAYERS, fast) == fast
            traces[fast] = {s.path.parent.name: shown_and_heard(emulator, s) for s in states}
    assert traces[True] == traces[False]
    pictures, sprites, sound, *_, later_sound = zip(*traces[True].values(), strict=True)
    assert len(set(pictures)) > 300 and len(set(sprites)) > 300
    assert sum(one != other for one, other in zip(sound, later_sound, strict=True)) > 200
