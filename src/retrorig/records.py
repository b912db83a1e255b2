"""The plain data and the interfaces that the packages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

PIXELS = "pixels"
FEATURES = "features"
REWARD = "reward"
RANDOM = "random"
"""The player without a policy."""

# Inside retrorig an observation is always named parts: PIXELS, uint8 (channels, height, width),
# FEATURES, float32 (n,), or both. A stack joins frames along that first axis, oldest first.
Parts = dict[str, np.ndarray]
Shapes = dict[str, tuple[int, ...]]
DTYPES: dict[str, type] = {PIXELS: np.uint8, FEATURES: np.float32, REWARD: np.float64}


def as_parts(obs: Any) -> Parts:
    if isinstance(obs, dict):
        return obs
    return {PIXELS if obs.dtype == np.uint8 else FEATURES: obs}


def as_public(parts: dict[str, Any]) -> Any:
    """What users see: the one array itself, or a dict where there are two."""
    return next(iter(parts.values())) if len(parts) == 1 else parts


def merit(result: dict[str, Any]) -> tuple[float, ...]:
    """Ranks games: any win above any loss, then by return. A game that was cut has none."""
    return () if result["ending"] == "cut" else (bool(result.get("won")), result["return"])


@dataclass(frozen=True)
class Step:
    """One step of a pool. Every field has one entry per worker.

    Where an episode ended, `obs` already shows the next one; `final_obs` (None elsewhere) and
    `info` describe the one that ended.
    """

    obs: Any
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    final_obs: list[Any]
    info: list[dict[str, Any]]


def _sliced(record: Any, index: Any) -> Any:
    def part(value: Any) -> Any:
        return {n: p[index] for n, p in value.items()} if isinstance(value, dict) else value[index]

    return type(record)(**{name: part(value) for name, value in vars(record).items()})


@dataclass(frozen=True)
class Percept:
    """What each worker's agent knows when it chooses. The previous fields are 0 where `first`."""

    obs: Parts
    first: np.ndarray
    previous_action: np.ndarray
    previous_reward: np.ndarray

    def __getitem__(self, index: Any) -> Self:
        return _sliced(self, index)

    @classmethod
    def joined(cls, percepts: Sequence[Self]) -> Self:
        obs, *rest = zip(*(vars(percept).values() for percept in percepts), strict=True)
        parts = {name: np.concatenate([one[name] for one in obs]) for name in obs[0]}
        return cls(parts, *map(np.concatenate, rest))


@dataclass(frozen=True)
class Carry:
    """What a policy keeps from one step to the next, per worker."""

    state: np.ndarray | None = None
    """An LSTM's hidden and cell state, side by side."""
    heads: np.ndarray | None = None
    """The head that acts in this episode."""


@dataclass(frozen=True)
class Choice:
    actions: np.ndarray
    values: np.ndarray
    """Of each worker's best action."""
    carry: Carry


@dataclass(frozen=True)
class Batch:
    """Steps whose target is `reward + discount * value(some later observation)`."""

    action: np.ndarray
    reward: np.ndarray
    discount: np.ndarray
    valid: np.ndarray
    """False for padding."""
    item: np.ndarray
    """A number that this step has in every batch, and no other step has."""
    weight: np.ndarray
    """The importance weight of each transition or sequence."""


@dataclass(frozen=True)
class Transitions(Batch):
    obs: Parts
    next_obs: Parts

    def __getitem__(self, index: Any) -> Self:
        return _sliced(self, index)


@dataclass(frozen=True)
class Sequences(Batch):
    """Time-major. `percept` runs n steps past the others, to hold what they bootstrap from."""

    percept: Percept
    next_time: np.ndarray
    burn_in: Percept
    burn_in_steps: np.ndarray
    """How much of `burn_in` comes before each sequence; the rest of it is padding."""
    state: np.ndarray
    """The recurrent state before the burn-in."""


class Pool(Protocol):
    workers: int
    action_space: Any

    def reset(self) -> Any: ...
    def restart(self, worker: int, state: Any, seed: int | None) -> Any: ...
    def send(self, actions: Sequence[Any], values: Sequence[float] | None = None) -> None: ...
    def receive(self) -> Step: ...


class Policy(Protocol):
    def choose(self, percept: Percept, carry: Carry) -> Choice: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Memory(Protocol):
    def start(self, obs: Parts) -> None: ...

    def add(
        self, actions: np.ndarray, step: Step, carry: Carry, workers: np.ndarray | None = None
    ) -> None:
        """One step of these workers, or of all."""

    def abandon(self, workers: Sequence[int], obs: Parts) -> None:
        """These workers begin new episodes. `obs` has one entry for each of them."""

    def observations(self, count: int) -> Parts: ...

    def sample(self, size: int) -> Batch | None:
        """None until there is something whole to give."""

    def prioritise(self, errors: np.ndarray) -> None:
        """Of the latest sample."""


class Matchmaker(Protocol):
    """Decides who plays what. A subclass needs only `choose`."""

    def choose(self, worker: int, step: int) -> str:
        """The name of the state for the worker's next game."""
        raise NotImplementedError

    def choose_rival(self, worker: int, step: int, rivals: list[str]) -> str | None:
        """In a league, who plays the worker's game that is beginning. None goes by the settings."""
        return None

    def report(self, worker: int, state: str, result: dict[str, Any]) -> None:
        """A game has finished, on the state that it was really played on."""
        return

    def state_dict(self) -> dict[str, Any]:
        """What to keep in a checkpoint, as JSON values."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        return


class Learner(Protocol):
    updates: int
    syncs: int

    @property
    def finite(self) -> bool: ...

    def calibrate(self, obs: Parts) -> None:
        """Fit the input scaling to the warm-up's observations, before the first update."""

    def learn(self, memory: Memory) -> None: ...
    def sync_target(self) -> None: ...
    def take_statistics(self) -> dict[str, float]: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...
