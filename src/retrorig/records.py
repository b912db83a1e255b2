"""The plain data that the packages pass to each other."""

import gzip
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from retrorig.observations import Parts

_TWO_PLAYERS = re.compile(r"(?<![a-z0-9])2p(layers?)?(?![a-z0-9])", re.IGNORECASE)
_unpacked = lru_cache(maxsize=1)(gzip.decompress)  # One state is often asked for again and again.
RANDOM = "random"
"""The player without a policy."""
Infos = dict[int, dict[str, Any]]  # By worker, of those that took a step.


@dataclass(frozen=True)
class State:
    """A save state is kept gzipped, so that hundreds fit in memory and travel quickly."""

    name: str
    packed: bytes = field(repr=False)
    """Empty for the console just switched on."""
    path: Path | None = field(default=None, compare=False)
    most_steps: int = field(default=0, compare=False)
    """An episode from here is truncated after this many, if it is above 0."""
    noted_for_two: bool = False
    """Whether its note or the user says that it has two human players."""

    @property
    def two_players(self) -> bool:
        """Whether two people play, by all but the game's RAM. stable-retro says so in the name."""
        return self.noted_for_two or bool(_TWO_PLAYERS.search(self.name))

    @property
    def payload(self) -> bytes:
        return _unpacked(self.packed)

    @property
    def reference(self) -> str:
        """Return what finds the state again. A difficulty is in its name, and not its file's."""
        _, at, level = self.name.rpartition("@")
        derived = at and self.path and self.path.stem != self.name
        return f"{self.path or self.name}{f'@{level}' if derived else ''}"


def rank(result: dict[str, Any]) -> tuple[float, ...]:
    """Return an episode's rank: any win is above any loss, then by return. A cut one is last."""
    return () if result["ending"] == "cut" else (bool(result.get("won")), result["return"])


@dataclass(frozen=True)
class Step:
    """This is one step of a pool. Every field has one entry per worker.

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
class PolicyInput:
    """A policy chooses by these, for each worker. The previous fields are 0 where `first`."""

    obs: Parts
    first: np.ndarray
    previous_action: np.ndarray
    previous_reward: np.ndarray

    def __getitem__(self, index: Any) -> Self:
        return _sliced(self, index)

    @classmethod
    def joined(cls, inputs_seen: Sequence[Self]) -> Self:
        obs, *rest = zip(*(vars(inputs).values() for inputs in inputs_seen), strict=True)
        parts = {name: np.concatenate([one[name] for one in obs]) for name in obs[0]}
        return cls(parts, *map(np.concatenate, rest))


@dataclass(frozen=True)
class PolicyState:
    """A policy keeps this from one step to the next, for each worker."""

    hidden: np.ndarray | None = None
    """An LSTM's hidden and cell state, side by side."""
    heads: np.ndarray | None = None
    """The head that acts in this episode."""
    rngs: Sequence[np.random.Generator] = ()
    """Whoever asks for an action lends these, so that an episode's draws follow from its seed."""
    workers: np.ndarray | slice = field(default_factory=lambda: slice(None))
    """These of the pool's workers are asked for their actions."""


@dataclass(frozen=True)
class Progress:
    """Progress is how far training has come, which an agent's exploring may go by."""

    steps: int = 0
    rewards_seen: int = 0


@dataclass(frozen=True)
class PolicyOutput:
    actions: np.ndarray
    values: np.ndarray | None
    """The return that the policy expects for each worker, if it tells."""
    policy_state: PolicyState


@dataclass(frozen=True)
class Experience:
    """Experience is one step of some workers. The other fields have an entry for each of them."""

    workers: np.ndarray
    actions: np.ndarray
    step: Step
    policy_state: PolicyState

    @property
    def infos(self) -> Infos:
        return dict(zip(self.workers.tolist(), self.step.info, strict=True))

    def __getitem__(self, rows: slice) -> "Experience":
        step = self.step
        kept = (self.policy_state.hidden, self.policy_state.heads)
        hidden, heads = (None if part is None else part[rows] for part in kept)
        return Experience(
            self.workers[rows], self.actions[rows], _sliced(step, rows), PolicyState(hidden, heads)
        )


@dataclass(frozen=True)
class Batch:
    """A batch holds steps whose target is `reward + discount * value(a later observation)`."""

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
    """Sequences are time-major. `inputs` run n steps on, to hold what they bootstrap from."""

    inputs: PolicyInput
    next_time: np.ndarray
    burn_in: PolicyInput
    burn_in_steps: np.ndarray
    """How much of `burn_in` comes before each sequence; the rest of it is padding."""
    hidden: np.ndarray
    """The hidden state before the burn-in."""


def joined(one: Any, other: Any, axis: int = 0) -> Any:
    """Return two batches of one kind, or parts of them, as one."""
    if isinstance(one, np.ndarray):
        return np.concatenate([one, other], axis)
    if isinstance(one, dict):
        return {name: joined(part, other[name], axis) for name, part in one.items()}
    by_sequence = ("weight", "burn_in_steps", "hidden")
    axis = axis or int(isinstance(one, Sequences))
    fields = vars(one).items()
    return type(one)(
        **{n: joined(v, getattr(other, n), axis * (n not in by_sequence)) for n, v in fields}
    )


@dataclass(frozen=True)
class Start:
    """A start is a moment of a recording, with what an episode from there has to match."""

    state: State
    return_left: float
    won: bool


@dataclass(frozen=True)
class Demo:
    """A demo is one side of a recording, as a run's environment shows it."""

    name: str
    first: Parts
    steps: list[tuple[int, Step]]
    """Of one worker, with single frames."""
    expressed: int
    """How many of the steps had an action that fitted exactly."""
    starts: list[Start]
    lost: bool = False
