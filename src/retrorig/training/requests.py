"""The trainer's answers to `retrorig assign` and to the page."""

import glob
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from retrorig.agents.agent import Agent
from retrorig.agents.stored import save_policy
from retrorig.config.run import Config
from retrorig.errors import InputError, checked_index
from retrorig.games.states import read_state, write_state
from retrorig.interfaces import Workers
from retrorig.matchmaking.assigner import StateAssigner
from retrorig.observations import as_parts
from retrorig.pool.isolated import load_states
from retrorig.records import Experience, State
from retrorig.store.requests import POLICY_FILE, Look, WorkerStatus, answer_all
from retrorig.store.run import Run
from retrorig.tasks.opening import OpenGame
from retrorig.training.logger import Logger
from retrorig.training.stops import Stops
from retrorig.training.thumbnails import data_url, newest_picture

_POLL_SECONDS = 0.2
_PICTURES_SHARE = 0.015
"""However many pages are open, each view takes at most this share of the trainer's time."""


@dataclass
class RequestServer:
    """Answers requests between two steps. Looking changes nothing that the agent learns from."""

    config: Config
    run: Run
    game: OpenGame
    agent: Agent
    assigner: StateAssigner
    workers: Workers
    logger: Logger
    stops: Stops
    _due: float = 0.0
    _evaluating: bool = False
    _latest: dict[int, Experience] = field(default_factory=dict)
    _pictures: dict[str, list[str | None]] = field(default_factory=dict)
    _pictures_due: dict[str, float] = field(default_factory=dict)

    def keep_state(self, state: State) -> None:
        """Copy a state into the run, which holds all that it plays so that it can be moved."""
        if (game := self.game.build_spec.game) and state.packed:
            path = self.run.states / f"{state.name}.state"
            if not path.exists():
                write_state(path, state.payload, game)

    def see(self, experience: Experience) -> None:
        """Remember where each worker's newest observation is."""
        self._latest.update(dict.fromkeys(experience.workers.tolist(), experience))

    def serve(self, evaluating: bool = False) -> None:
        if time.monotonic() >= self._due:
            self._evaluating = evaluating
            answer_all(self.run, self._answer)
            self._due = time.monotonic() + _POLL_SECONDS

    def _answer(self, request: dict[str, Any], folder: Path) -> Any:
        match request:
            case {"kind": "look", "view": None | "screen" | "network" as view}:
                return self._look(view)
            case {"kind": "assign", "pins": list(pins), "now": bool(now)}:
                return self._assign(pins, now, folder)
            case {"kind": "policy"}:
                return save_policy(folder / POLICY_FILE, self.agent.eval_policy, self.agent.steps)
            case {"kind": "stop"}:
                return self.stops.request()
        raise InputError("The trainer is of another release. Use the retrorig that started it.")

    def _look(self, view: str | None) -> Look:
        pairs = enumerate(zip(self.workers.playing, self.workers.upcoming, strict=True))
        pins = self.assigner.pins
        workers = [WorkerStatus(w, now.name, later.name, w in pins) for w, (now, later) in pairs]
        if view and (started := time.monotonic()) >= self._pictures_due.get(view, 0):
            self._pictures[view] = self._draw(view)
            self._pictures_due[view] = started + (time.monotonic() - started) / _PICTURES_SHARE
        pictures = self._pictures.get(view or "", [])
        return Look(self.agent.steps, self.logger.seconds, self._evaluating, workers, pictures)

    def _draw(self, view: str) -> list[str | None]:
        """Return each worker's picture. Where there is no screen, the network's view stands in."""
        screens = self.workers.screens() if view == "screen" else {}
        shapes = self.agent.eval_policy.network.shapes
        pictures: list[str | None] = []
        for worker in range(self.config.workers):
            picture = screens.get(worker)
            if picture is None and (experience := self._latest.get(worker)):
                row = experience.workers.tolist().index(worker)
                parts = {name: part[row] for name, part in as_parts(experience.step.obs).items()}
                picture = newest_picture(parts, shapes, self.config.env.frame_stack)
            pictures.append(None if picture is None else data_url(picture))
        return pictures

    def _assign(self, pins: list[Any], now: bool, folder: Path) -> list[dict[str, Any]]:
        """Pin each [worker, state's name], or with no name release it. One fault refuses all."""
        wanted = {
            checked_index(worker, self.config.workers, "worker"): (
                None if name is None else self._sent_state(str(name), folder)
            )
            for worker, name in pins
        }
        answers = []
        steps = self.agent.steps
        for worker, state in wanted.items():
            self.assigner.pins.pop(worker, None)
            if state:
                self.keep_state(state)
                self.assigner.pins[worker] = state
            self.assigner.deal(self.workers, worker, steps, now)
            answer = {"worker": worker, "state": self.workers.upcoming[worker].name, "now": now}
            self.run.log_event(steps, "pin" if state else "release", **answer)
            answers.append(answer | {"step": steps, "pinned": bool(state)})
        return answers

    def _sent_state(self, name: str, folder: Path) -> State:
        name = Path(name).name
        file = folder / f"{name}.state"
        state = (
            replace(read_state(file), name=name, path=None) if file.exists() else State(name, b"")
        )
        for copy in self.run.states.glob(f"{glob.escape(name)}*.state"):
            with suppress(InputError):  # Another state by such a name keeps the name.
                self.game.states.get(copy)
        return load_states(self.game, [state])[0]
