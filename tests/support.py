"""Toy tasks, faults and paths that several test files use. Workers import this too."""

import gzip
import json
import os
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import gymnasium
import numpy as np
import psutil

from retrorig.games.catalog import STOCK

AIRSTRIKER = STOCK / "stable" / "Airstriker-Genesis-v0"
LEVEL1 = gzip.decompress((AIRSTRIKER / "Level1.state").read_bytes())
CHECKOUT = Path(__file__).parents[1]
WITH_SUPPORT = os.environ | {"PYTHONPATH": f"{CHECKOUT / 'tests'}{os.pathsep}{CHECKOUT / 'src'}"}
"""The environment for a process that imports this file."""


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def ends_soon(pid):
    by = time.monotonic() + 5
    while alive(pid) and time.monotonic() < by:
        time.sleep(0.05)
    return not alive(pid)


@contextmanager
def in_background(train, *arguments, **options):
    """A run in a thread, from its first episode until the block ends. It idles between episodes."""
    started, over = threading.Event(), threading.Event()

    def on_episode(row):
        started.set()
        if over.wait(0.05):
            raise InterruptedError

    with ThreadPoolExecutor() as threads:
        job = threads.submit(train, *arguments, on_episode=on_episode, **options)
        try:
            while not started.wait(0.05):
                assert not job.done(), job.exception()
            yield
        finally:
            over.set()
    assert isinstance(job.exception(), InterruptedError), job.exception()


def with_ram(payload, address, data):
    """A Genesis state with bytes written into its RAM, whose words are stored swapped."""
    changed = bytearray(payload)
    for offset, byte in enumerate(data):
        changed[16 + ((address + offset) & 0xFFFF ^ 1)] = byte
    return bytes(changed)


class Counter(gymnasium.Env):
    """Observes its frame number and last action; pays 2 a frame; ends after `length` frames."""

    action_space = gymnasium.spaces.Discrete(3)
    observation_space = gymnasium.spaces.Box(0, np.inf, (2,), np.float32)

    def __init__(self, length=3):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.frame = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.frame += 1
        return np.array([self.frame, action], np.float32), 2, self.frame == self.length, False, {}


class LongCounter(Counter):
    """Leaves its process's id in a file."""

    def __init__(self):
        super().__init__(40)
        Path("pid").write_text(str(os.getpid()))


def labour(cpu_seconds):
    until = time.process_time() + cpu_seconds
    while time.process_time() < until:
        pass


class Laborious(Counter):
    """A step takes 10 ms of its core."""

    def step(self, action):
        labour(0.01)
        return super().step(action)


class SlowToStepAndClose(Counter):
    def step(self, action):
        labour(0.03)
        return super().step(action)

    def close(self):
        labour(0.05)
        Path("closed").touch()
        os._exit(0)


class Talkative(Counter):
    def step(self, action):
        print("a step", flush=True)
        return super().step(action)


class Crashing(Counter):
    def __init__(self):
        super().__init__(40)

    def step(self, action):
        if self.frame == 24:
            raise ZeroDivisionError("planted")
        return super().step(action)


class FailsAtReset(Counter):
    def reset(self, *, seed=None, options=None):
        raise ZeroDivisionError("planted")


class BadArtist(Counter):
    """Draws something that is no picture, and then fails to draw at all."""

    render_mode, drawn = "rgb_array", False

    def render(self):
        if self.drawn:
            raise ZeroDivisionError("planted")
        self.drawn = True
        return np.zeros((4, 4, 5))


class Drifting(Counter):
    """No two processes see the same game."""

    def step(self, action):
        return super().step(os.getpid())


class SeedLong(Counter):
    """A game lasts as many frames as its seed."""

    def reset(self, *, seed=None, options=None):
        self.length = seed or 1
        return super().reset()


class LevelInResult(gymnasium.Wrapper):
    """Adds to a result the difficulty that Dojo's RAM shows."""

    def step(self, action):
        *rest, info = self.env.step(action)
        info.get("result", {})["level"] = (
            ram_byte(self.unwrapped.backend.emulator.ram(), 0x97B3) + 1
        )
        return *rest, info


class Leisurely(gymnasium.Wrapper):
    """Leaves the cores to other tests, in a run that has to last."""

    def step(self, action):
        time.sleep(0.015)
        return self.env.step(action)


class Fault(gymnasium.Wrapper):
    """Action 1 raises, 2 stalls, 3 segfaults, and 4 spins where no Python handler runs."""

    def step(self, action):
        if action == 1:
            raise ZeroDivisionError("planted")
        if action == 2:
            time.sleep(600)
        if action == 3:
            os.kill(os.getpid(), signal.SIGSEGV)
        if action == 4:
            sum(range(10**15))
        return self.env.step(action)


class Spy(gymnasium.Wrapper):
    """Reports the worker's pid, modules and RAM."""

    def step(self, action):
        import sys

        *rest, info = self.env.step(action)
        seen = {"pid": os.getpid(), "modules": set(sys.modules)}
        return *rest, info | seen | {"ram": self.unwrapped.backend.emulator.ram()}


DOJO = CHECKOUT / "states" / "Dojo-Genesis"
STREET_FIGHTER = "StreetFighterIISpecialChampionEdition-Genesis"
SHARED = CHECKOUT.parent / "shared" / "data"


def payload_of(path):
    return gzip.decompress(Path(path).read_bytes())


def ram_byte(ram, address):
    """From a worker's RAM, whose words are stored swapped."""
    return ram[address & 0xFFFF ^ 1]


class CueRecall(gymnasium.Env):
    """Shows one of two cues, then nothing for five steps, and then asks which it was."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(0, 1, (3,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.frame = self.np_random.integers(2), 0
        return np.eye(3, dtype=np.float32)[self.cue], {}

    def step(self, action):
        self.frame += 1
        over = self.frame == 7
        return np.float32([0, 0, self.frame == 6]), over * (action == self.cue), over, False, {}


class TwoChoices(gymnasium.Env):
    """Two steps. Only action 1 at the second pays."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(0, 1, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        self.frame = 0
        return np.float32([1, 0]), {}

    def step(self, action):
        self.frame += 1
        return np.float32([0, 1]), (self.frame == 2) * action, self.frame == 2, False, {}


class DeepSea(gymnasium.Env):
    """Pays only for going right on all of 12 steps, each at a small cost: 1 in 4,096 by chance."""

    size = 12
    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(0, 1, (size + 1, size + 1), np.float32)
    right = np.random.default_rng(0).integers(2, size=(size, size))

    def reset(self, *, seed=None, options=None):
        self.row = self.column = 0
        return self.observe(), {}

    def observe(self):
        grid = np.zeros(self.observation_space.shape, np.float32)
        grid[self.row, self.column] = 1
        return grid

    def step(self, action):
        right = action == self.right[self.row, self.column]
        self.row, self.column = self.row + 1, max(0, self.column + (1 if right else -1))
        reward = (self.column == self.size) - right * 0.01 / self.size
        return self.observe(), reward, self.row == self.size, False, {}


class Corridor(gymnasium.Env):
    """Pays at its far end, which a random walk never reaches in the time."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(0, 1, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        self.place = self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place, self.steps = max(0, self.place + 2 * int(action) - 1), self.steps + 1
        there = self.place == 40
        return np.float32([self.place / 40]), float(there), there, self.steps == 50, {}


class Mashing(gymnasium.Env):
    """Pays for eight changes of action in a row, which held actions never make."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(0, 1, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        self.action = self.changes = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.changes = self.changes + 1 if action != self.action else 0
        self.action = action
        return np.zeros(1, np.float32), float(self.changes == 8), self.changes == 8, False, {}


PAGES = {path.name: path for path in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md")))}
CLIMB = "retrorig states capture --policy random --state level1 --out ladder"


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```$", PAGES[page].read_text(), re.M | re.S)


def examples(page, kind):
    """The lines of a page's blocks, without their comments."""
    lines = (line.partition("  #")[0].strip() for b in blocks(page, kind) for line in b.split("\n"))
    return [line for line in lines if line]


class CountsGames(gymnasium.Wrapper):
    """Pays the number of its resets, and looks at the game that was played before each."""

    games = 0

    def reset(self, **options):
        if self.games:
            self.env.step(0)
        self.games += 1
        return self.env.reset(**options)

    def step(self, action):
        obs, _, *rest = self.env.step(action)
        if self.games == 3 and hasattr(self.unwrapped, "load_state"):
            self.unwrapped.load_state("Start.2P")
        return obs, self.games, *rest


class PaysItsSteps(gymnasium.Wrapper):
    """Pays the number of steps that it has ever seen, which stands for a running mean."""

    steps = 0

    def step(self, action):
        obs, _, *rest = self.env.step(action)
        self.steps += 1
        return obs, self.steps, *rest


class Undecided(gymnasium.Wrapper):
    def step(self, action):
        *rest, info = self.env.step(action)
        info["result"] |= [{"won": False, "share": 0}, {"won": None, "share": 0.5}][action]
        return *rest, info


def normalized_counter():
    return gymnasium.wrappers.NormalizeObservation(Counter(7))


def pays_500(env):
    return gymnasium.wrappers.TransformReward(env, lambda reward: 500.0 * reward)
