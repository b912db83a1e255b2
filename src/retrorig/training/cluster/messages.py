"""What passes between the learner and an actor."""

import pickle
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retrorig.config.run import Config
from retrorig.games.bundle import Bundle
from retrorig.games.states import State
from retrorig.records import PIXELS, Carry, Parts, Step, as_parts

SHIPMENT_TICKS = 32


@dataclass(frozen=True)
class Job:
    """What every actor of a run starts from."""

    version: str
    config: Config
    game: Bundle | None
    states: list[State]


@dataclass(frozen=True)
class Release:
    """What the learner publishes."""

    updates: int
    weights: dict[str, np.ndarray]
    merits: list[Any]
    """Each state's best game so far, which a replay has to beat."""


@dataclass(frozen=True)
class Request:
    steps: int
    swaps: list[tuple[int, State, bool]]
    """Arguments of `set_state`, by the actor's own numbers for its workers."""


@dataclass(frozen=True)
class Tick:
    """One step of an actor's workers. Observations are the newest frames alone."""

    actions: np.ndarray
    step: Step
    carry: Carry
    playing: list[str]


@dataclass(frozen=True)
class Shipment:
    opening: Parts | None
    """In an actor's first shipment, the frames that its games began with."""
    packed_ticks: bytes
    replays: dict[str, bytes]
    updates: int
    """Of the weights that played."""
    seconds: dict[str, float]


def pack(ticks: Sequence[Tick]) -> bytes:
    """Pictures go as changes from the one before, which are mostly zeros."""
    observed = [as_parts(tick.step.obs) for tick in ticks]
    frames = {name: np.stack([obs[name] for obs in observed]) for name in observed[0]}
    if PIXELS in frames:
        frames[PIXELS] = np.diff(frames[PIXELS], axis=0, prepend=np.uint8(0))
    rest = [replace(tick, step=replace(tick.step, obs=None)) for tick in ticks]
    return zlib.compress(pickle.dumps((frames, rest), pickle.HIGHEST_PROTOCOL), 1)


def unpack(packed: bytes) -> list[Tick]:
    frames, rest = pickle.loads(zlib.decompress(packed))
    for time in range(1, len(rest)) if PIXELS in frames else ():
        frames[PIXELS][time] += frames[PIXELS][time - 1]
    return [
        replace(tick, step=replace(tick.step, obs={n: part[time] for n, part in frames.items()}))
        for time, tick in enumerate(rest)
    ]
