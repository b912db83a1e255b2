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
    playing: list[dict[int, str]]
    """After each step, each worker's state."""
    replays: dict[str, bytes]
    updates: int
    """Of the weights that played."""
    seconds: dict[str, float]
    memories: dict[int, bytes]
    """By worker, what the user's wrappers carry between episodes, where that has changed."""


def pack(steps: Sequence[Experience]) -> bytes:
    """Return steps as bytes. A picture goes as its change from its worker's last, mostly zeros."""
    last: dict[int, Any] = {}
    changes = []
    for one in steps:
        if PIXELS in (obs := one.step.obs):
            pictures = dict(zip(one.workers.tolist(), obs[PIXELS], strict=True))
            obs = obs | {PIXELS: np.stack([new - last.get(w, 0) for w, new in pictures.items()])}
            last |= pictures
        changes.append(replace(one, step=replace(one.step, obs=obs)))
    return zlib.compress(pickle.dumps(changes, pickle.HIGHEST_PROTOCOL), 1)


def unpack(packed: bytes) -> list[Experience]:
    steps: list[Experience] = pickle.loads(zlib.decompress(packed))
    last: dict[int, Any] = {}
    for one in steps:
        for worker, picture in zip(
            one.workers.tolist(), one.step.obs.get(PIXELS, ()), strict=False
        ):
            picture += last.get(worker, 0)
            last[worker] = picture
    return steps
