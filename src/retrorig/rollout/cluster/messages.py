"""What passes between the learner and an actor."""

import pickle
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retrorig.config.env import EnvSpec
from retrorig.config.run import Config
from retrorig.games.bundle import Bundle
from retrorig.observations import PIXELS, Parts
from retrorig.records import Experience, Progress, State

ROLLOUT_STEPS = 32
"""Of each of an actor's workers."""


@dataclass(frozen=True)
class Job:
    """A job is what every actor of a run starts from."""

    version: str
    config: Config
    game: Bundle | None
    opponent_specs: Sequence[EnvSpec] = ()
    """Of the opponents that a league may have."""


@dataclass(frozen=True)
class Weights:
    """The learner publishes these to the actors."""

    updates: int
    arrays: dict[str, np.ndarray]
    best_ranks: dict[str, tuple[float, ...]]
    """Of each state's best episode so far, which a replay has to beat."""


@dataclass(frozen=True)
class Request:
    progress: Progress
    swaps: list[tuple[int, State, bool]]
    """Arguments of `set_state`, by the actor's own numbers for its workers."""
    opponents: Sequence[Any] = ()
    """In a league, a reference to the opponent of each worker's next two-player episode."""


@dataclass(frozen=True)
class Rollout:
    opening: Parts | None
    """In an actor's first rollout, the frames that its episodes began with."""
    packed: bytes
    playing: list[list[str]]
    """After each step, each worker's state."""
    replays: dict[str, bytes]
    updates: int
    """Of the weights that played."""
    seconds: dict[str, float]
    memories: dict[int, bytes]
    """By worker, what the user's wrappers carry between episodes, where that has changed."""


def pack(steps: Sequence[Experience]) -> bytes:
    """Return steps as bytes. Pictures go as changes from the one before, which are mostly zeros."""
    frames = {name: np.stack([one.step.obs[name] for one in steps]) for name in steps[0].step.obs}
    if PIXELS in frames:
        frames[PIXELS] = np.diff(frames[PIXELS], axis=0, prepend=np.uint8(0))
    rest = [replace(one, step=replace(one.step, obs=None)) for one in steps]
    return zlib.compress(pickle.dumps((frames, rest), pickle.HIGHEST_PROTOCOL), 1)


def unpack(packed: bytes) -> list[Experience]:
    frames, rest = pickle.loads(zlib.decompress(packed))
    for time in range(1, len(rest)) if PIXELS in frames else ():
        frames[PIXELS][time] += frames[PIXELS][time - 1]
    return [
        replace(one, step=replace(one.step, obs={n: part[time] for n, part in frames.items()}))
        for time, one in enumerate(rest)
    ]
