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
from retrorig.training.thumbnails import data_url, is_rgb, newest_picture

_POLL_SECONDS = 0.2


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

    def keep_state(self, state: State) -> None:
        """Copy a state into the run, which holds all that it plays so that it can be moved."""
        if (game := self.game.build_spec.game) and state.packed:
            path = self.run.states / f"{state.name}.state"
            if not path.exists():
                write_state(path, state.payload, game, two_players=state.two_players)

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
            case {"kind": "look", "shown": list(shown), "view": str(view)}:
                return self._look([w for w in range(self.config.workers) if w in shown], view)
            case {"kind": "assign", "pins": list(pins), "now": bool(now)}:
                return self._assign(pins, now, folder)
            case {"kind": "policy"}:
                return save_policy(folder / POLICY_FILE, self.agent.eval_policy, self.agent.steps)
            case {"kind": "stop"}:
                return self.stops.request()
        raise InputError("The trainer is of another release. Use the retrorig that started it.")

    def _look(self, shown: list[int], view: str) -> Look:
        pairs = enumerate(zip(self.workers.playing, self.workers.upcoming, strict=True))
        pins = self.assigner.pins
        workers = [WorkerStatus(w, now.name, later.name, w in pins) for w, (now, later) in pairs]
        started = time.monotonic()
        pictures = self._draw(shown, view)
        spent = time.monotonic() - started
        moment = (self.agent.steps, self.logger.seconds, self._evaluating)
        return Look(*moment, workers, pictures, spent)

    def _draw(self, shown: list[int], view: str) -> dict[str, str]:
        """Return workers' pictures. Where there is no screen, the network's view stands in."""
        screens = self.workers.screens(shown) if view == "screen" else {}
        pictures = {worker: screen for worker, screen in screens.items() if is_rgb(screen)}
        shapes = self.agent.eval_policy.network.shapes
        for worker in shown:
            if worker not in pictures and (experience := self._latest.get(worker)):
                row = experience.workers.tolist().index(worker)
                parts = {name: part[row] for name, part in as_parts(experience.step.obs).items()}
                pictures[worker] = newest_picture(parts, shapes, self.config.env.frame_stack)
        return {str(worker): data_url(picture) for worker, picture in pictures.items()}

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
