"""Keeping each worker's next state chosen: by the matchmaker, or by a pin."""

from collections.abc import Collection, Mapping
from typing import Any

from retrorig.errors import InputError, did_you_mean
from retrorig.games.states import State
from retrorig.records import Matchmaker
from retrorig.training.feed import Infos, Seats


class Roster:
    """A worker starts its next game by itself, so every choice is made one game ahead."""

    def __init__(
        self,
        matchmaker: Matchmaker,
        states: Mapping[str, State],
        workers: int,
        turning_steps: Collection[int] = (),
        own: bool = False,
    ) -> None:
        """At `turning_steps` the choices made ahead are made again. `own` is the user's."""
        self._own = own
        self._matchmaker, self._states, self._turning_steps = matchmaker, states, turning_steps
        self.pins: dict[int, State] = {}
        self.first = [self._choose(worker, 0) for worker in range(workers)]

    def _choose(self, worker: int, steps: int) -> State:
        if worker in self.pins:
            return self.pins[worker]
        name = self._matchmaker.choose(worker, steps)
        if name not in self._states:
            raise InputError(
                f"The matchmaker chose {name!r}, which is not among the run's states."
                f"{did_you_mean(str(name), self._states)} Add it to states."
            )
        return self._states[name]

    def choose_rival(self, worker: int, steps: int, rivals: list[str]) -> str | None:
        name = self._matchmaker.choose_rival(worker, steps, list(rivals))
        if name is not None and name not in rivals:
            raise InputError(
                f"The matchmaker chose the rival {name!r}. Choose one of {', '.join(rivals)}."
            )
        return name

    def deal(self, pool: Seats, worker: int, steps: int, now: bool = False) -> None:
        state = self._choose(worker, steps)
        if now or state.name != pool.lanes[worker].next_state.name:
            pool.set_state(worker, state, now)

    def follow(self, pool: Seats, steps: int, infos: Infos) -> None:
        turning = any(steps - len(infos) < turn <= steps for turn in self._turning_steps)
        for worker in range(len(pool.lanes)) if turning else infos:
            info = infos.get(worker, {})
            result = info.get("result")
            if result and result["ending"] != "cut" and info["state"] in self._states:
                self._matchmaker.report(worker, info["state"], result)
            if result or turning or "incident" in info:
                self.deal(pool, worker, steps)

    def state_dict(self) -> dict[str, Any]:
        pins = {str(worker): state.name for worker, state in self.pins.items()}
        return {"matchmaker": self._matchmaker.state_dict(), "own": self._own, "pins": pins}

    def load_state_dict(self, saved: dict[str, Any], states: Mapping[str, State]) -> None:
        self._matchmaker.load_state_dict(saved["matchmaker"])
        self.pins = {int(worker): states[name] for worker, name in saved["pins"].items()}
