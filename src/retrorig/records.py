"""The plain data and the interfaces that the packages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from gymnasium import spaces

if TYPE_CHECKING:
    from retrorig.games.states import State

PIXELS = "pixels"
FLOAT_PIXELS = "float_pixels"
RAM = "ram"
FEATURES = "features"
LABELS = "labels"
"""A fight's features as a part that no network sees, for the side loss."""
REWARD = "reward"
RANDOM = "random"
"""The player without a policy."""

# Inside retrorig an observation is always named parts: a picture, (channels, height, width), or
# RAM, (n,); FEATURES, (n,); or both. A stack joins frames along that first axis, oldest first.
Parts = dict[str, np.ndarray]
Shapes = dict[str, tuple[int, ...]]
Infos = dict[int, dict[str, Any]]  # By worker, of those that took a step.
DTYPES: dict[str, type] = {
    PIXELS: np.uint8,
    FLOAT_PIXELS: np.float32,
    RAM: np.uint8,
    FEATURES: np.float32,
    LABELS: np.float32,
    REWARD: np.float64,
}


def as_parts(obs: Any) -> Parts:
    """Of one observation, or a batch."""
    if isinstance(obs, dict):
        return obs
    if obs.ndim > 2:
        return {PIXELS if obs.dtype == np.uint8 else FLOAT_PIXELS: obs}
    return {RAM if obs.dtype == np.uint8 else FEATURES: obs}


def picture_shape(shapes: Shapes) -> tuple[int, ...] | None:
    return shapes.get(PIXELS) or shapes.get(FLOAT_PIXELS)


def unlabelled(parts: dict[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in parts.items() if name != LABELS}


def as_public(parts: dict[str, Any]) -> Any:
    """What users see: the one array itself, or a dict where there are two."""
    return next(iter(parts.values())) if len(parts) == 1 else parts


def space_of(shapes: Shapes) -> spaces.Space:
    boxes: dict[str, spaces.Space] = {
        name: spaces.Box(0, 255, shape, np.uint8)
        if DTYPES[name] == np.uint8
        else spaces.Box(-np.inf, np.inf, shape, np.float32)
        for name, shape in shapes.items()
    }
    return joined_space(boxes)


def joined_space(boxes: dict[str, spaces.Space]) -> spaces.Space:
    return as_public(boxes) if len(boxes) == 1 else spaces.Dict(boxes)


def rank(result: dict[str, Any]) -> tuple[float, ...]:
    """Orders episodes: any win above any loss, then by return. One that was cut is last."""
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
class PolicyInput:
    """What each worker's agent knows when it chooses. The previous fields are 0 where `first`."""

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
    """What a policy keeps from one step to the next, per worker."""

    hidden: np.ndarray | None = None
    """An LSTM's hidden and cell state, side by side."""
    heads: np.ndarray | None = None
    """The head that acts in this episode."""


@dataclass(frozen=True)
class PolicyOutput:
    actions: np.ndarray
    values: np.ndarray | None
    """Of each worker's best action, if the policy tells."""
    policy_state: PolicyState


@dataclass(frozen=True)
class Experience:
    """One step of some workers. The other fields have an entry for each of `workers`."""

    workers: np.ndarray
    actions: np.ndarray
    step: Step
    policy_state: PolicyState

    @property
    def infos(self) -> Infos:
        return dict(zip(self.workers.tolist(), self.step.info, strict=True))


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
    """Time-major. `inputs` run n steps past the others, to hold what they bootstrap from."""

    inputs: PolicyInput
    next_time: np.ndarray
    burn_in: PolicyInput
    burn_in_steps: np.ndarray
    """How much of `burn_in` comes before each sequence; the rest of it is padding."""
    hidden: np.ndarray
    """The hidden state before the burn-in."""


def joined(one: Any, other: Any, axis: int = 0) -> Any:
    """Two batches of one kind, or parts of them, as one."""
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
    """A moment of a recording, and what an episode from there has to match."""

    state: "State"
    return_left: float
    won: bool


@dataclass(frozen=True)
class Demo:
    """One side of a recording, as a run's environment shows it."""

    name: str
    first: Parts
    steps: list[tuple[int, Step]]
    """Of one worker, with single frames."""
    expressed: int
    """How many of the steps had an action that fitted exactly."""
    starts: list[Start]


class Policy(Protocol):
    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Workers(Protocol):
    """Workers whose states can be chosen, here or on a cluster."""

    @property
    def playing(self) -> list["State"]: ...
    @property
    def upcoming(self) -> list["State"]: ...
    def set_state(self, worker: int, state: "State", now: bool = False) -> None: ...
    def hurry(self) -> None: ...


class Matchmaker(Protocol):
    """Decides who plays what. A subclass needs only `choose`."""

    def choose(self, worker: int, step: int) -> str:
        """The name of the state for the worker's next episode."""
        raise NotImplementedError

    def choose_opponent(self, worker: int, step: int, opponents: list[str]) -> str | None:
        """In a league, who plays the episode that is beginning. None goes by the settings."""
        return None

    def choose_rival(self, worker: int, step: int, rivals: list[str]) -> str | None:
        """The earlier name of `choose_opponent`. A subclass may override either."""
        return self.choose_opponent(worker, step, rivals)

    def report(self, worker: int, state: str, result: dict[str, Any]) -> None:
        """An episode has finished, on the state that it was really played on."""
        return

    def state_dict(self) -> dict[str, Any]:
        """What to keep in a checkpoint, as JSON values."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        return
