"""What one package may ask of another's objects."""

from collections.abc import Sequence
from typing import Any, Protocol

from retrorig.records import PolicyInput, PolicyOutput, PolicyState, State


class Policy(Protocol):
    def act(self, inputs: PolicyInput, policy_state: PolicyState) -> PolicyOutput: ...


class Workers(Protocol):
    """These are workers whose states can be chosen, here or on a cluster."""

    @property
    def playing(self) -> list[State]: ...
    @property
    def upcoming(self) -> list[State]: ...
    @property
    def memories(self) -> list[bytes]: ...
    def remember(self, memories: Sequence[bytes]) -> None: ...
    def set_state(self, worker: int, state: State, now: bool = False) -> None: ...
    def hurry(self) -> None: ...

    def screens(self, workers: list[int]) -> dict[int, Any]:
        """Return the RGB screens of those workers that can show one now. Play goes on unchanged."""


class Matchmaker(Protocol):
    """A matchmaker decides who plays what. A subclass needs only `choose`."""

    def choose(self, worker: int, step: int) -> str:
        """Return the name of the state for the worker's next episode."""
        raise NotImplementedError

    def choose_opponent(self, worker: int, step: int, opponents: list[str]) -> str | None:
        """Return who in a league plays the episode that begins. None goes by the settings."""
        return None

    def report(self, worker: int, state: str, result: dict[str, Any]) -> None:
        """Note that an episode has finished, on the state that it was really played on."""
        return

    def state_dict(self) -> dict[str, Any]:
        """Return what to keep in a checkpoint, as JSON values."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        return
