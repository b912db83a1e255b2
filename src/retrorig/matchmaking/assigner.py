"""Keeping each worker's next state chosen: by the matchmaker, or by a pin."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from retrorig.config.run import Config
from retrorig.errors import InputError, did_you_mean
from retrorig.interfaces import Matchmaker, Workers
from retrorig.matchmaking.build import make_matchmaker
from retrorig.records import Infos, Start, State


class StateAssigner:
    """A worker starts its next episode by itself, so every choice is made one episode ahead."""

    def __init__(
        self,
        config: Config,
        states: Mapping[str, State],
        own: Matchmaker | None,
        rng: np.random.Generator,
        recordings: Sequence[Sequence[Start]] = (),
        ladders: Sequence[Sequence[str]] = (),
    ) -> None:
        """The user's `own` matchmaker takes the place of the config's."""
        self._matchmaker = own or make_matchmaker(config, rng, recordings, ladders)
        self._own = own is not None
        self._states = {n: states[n] for n in (*config.states, *config.league.versus_states)}
        self._states |= {start.state.name: start.state for one in recordings for start in one}
        self._turning_steps = [stage.from_step for stage in config.matchmaking.stages]
        """Here the choices that were made ahead are made again."""
        self.pins: dict[int, State] = {}
        self.first = [self._choose(worker, 0) for worker in range(config.workers)]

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

    def choose_opponent(self, worker: int, steps: int, opponents: list[str]) -> str | None:
        name = self._matchmaker.choose_opponent(worker, steps, list(opponents))
        if name is not None and name not in opponents:
            raise InputError(
                f"The matchmaker chose the opponent {name!r}. Choose one of {', '.join(opponents)}."
            )
        return name

    def deal(self, workers: Workers, worker: int, steps: int, now: bool = False) -> None:
        state = self._choose(worker, steps)
        if now or state.name != workers.upcoming[worker].name:
            workers.set_state(worker, state, now)

    def follow(self, workers: Workers, steps: int, infos: Infos) -> None:
        turning = any(steps - len(infos) < turn <= steps for turn in self._turning_steps)
        for worker in range(len(workers.playing)) if turning else infos:
            info = infos.get(worker, {})
            result = info.get("result")
            if result and result["ending"] != "cut" and info["state"] in self._states:
                self._matchmaker.report(worker, info["state"], result)
            if result or turning or "incident" in info:
                self.deal(workers, worker, steps)

    def state_dict(self) -> dict[str, Any]:
        pins = {str(worker): state.name for worker, state in self.pins.items()}
        return {"matchmaker": self._matchmaker.state_dict(), "own": self._own, "pins": pins}

    def load_state_dict(
        self, saved: dict[str, Any], states: Mapping[str, State], same_states: bool = True
    ) -> None:
        """On other states than the checkpoint's, a matchmaker of ours starts afresh."""
        if same_states or self._own:
            self._matchmaker.load_state_dict(saved["matchmaker"])
        self.pins = {int(worker): states[name] for worker, name in saved["pins"].items()}
