"""Pinning a worker of a run in progress. Requests and answers are files in the run's folder."""

import glob
import json
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.errors import InputError, RetrorigError, checked_index
from retrorig.files import read_json, write_bytes
from retrorig.games.states import read_state, write_state
from retrorig.interfaces import Workers
from retrorig.matchmaking.assigner import StateAssigner
from retrorig.pool.isolated import load_states
from retrorig.records import State
from retrorig.store.run import Run
from retrorig.tasks.facts import retro_game
from retrorig.tasks.opening import OpenGame
from retrorig.tasks.state_library import StateLibrary

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 120


def assign(run: Run, worker: int, reference: str | None, now: bool) -> dict[str, Any]:
    """Ask the trainer to pin a worker, or with no state to release it, and wait for its answer."""
    config = run.config(trust_code=True)  # Nothing here imports the run's code.
    checked_index(worker, config.workers, "worker")
    # The state is found here, where the user's relative paths and ./states mean what they expect.
    library = StateLibrary(retro_game(config.env))
    state = None if reference is None else library.get(run.own_state(reference))
    if not run.in_progress:
        raise InputError(f"{run.path} is not training now. assign is for a run in progress.")
    folder = run.requests / f"{time.time_ns()}-{uuid.uuid4().hex}"
    try:
        if state and state.packed:
            write_bytes(folder / "state", state.packed)
        request = {"worker": worker, "state": state and state.name, "now": now}
        write_bytes(folder / "request.json", json.dumps(request).encode())
        answer = _await_answer(run, folder / "answer.json")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if "error" in answer:
        raise InputError(answer["error"])
    return answer


def _await_answer(run: Run, path: Path) -> dict[str, Any]:
    by = time.monotonic() + _PATIENCE_SECONDS
    while run.in_progress and time.monotonic() < by and not path.exists():
        time.sleep(_POLL_SECONDS / 4)
    if not path.exists():
        raise RetrorigError(f"{run.path} has stopped, or does not answer. Nothing was assigned.")
    return read_json(path)


class PinServer:
    """The trainer's side."""

    def __init__(self, run: Run, game: OpenGame, assigner: StateAssigner, workers: Workers) -> None:
        self._run, self._game, self._assigner, self._workers = run, game, assigner, workers
        self._due = 0.0

    def keep_state(self, state: State) -> None:
        """A run has a copy of every state that it plays, so that it can be moved."""
        if (game := self._game.build_spec.game) and state.packed:
            path = self._run.states / f"{state.name}.state"
            if not path.exists():
                write_state(path, state.payload, game)

    def serve(self, steps: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _POLL_SECONDS
        for path in sorted(self._run.requests.glob("*/request.json")):
            try:
                answer = self._answer(path, steps)
            except InputError as error:
                answer = {"error": str(error)}
            with suppress(OSError):  # Whoever asked may have gone, and taken the folder along.
                path.unlink()
                write_bytes(path.with_name("answer.json"), json.dumps(answer).encode())

    def _answer(self, path: Path, steps: int) -> dict[str, Any]:
        request, file, pins = read_json(path), path.with_name("state"), self._assigner.pins
        worker = checked_index(request.get("worker"), len(self._workers.playing), "worker")
        name, now = request.get("state"), bool(request.get("now"))
        if name is None:
            pins.pop(worker, None)
        else:
            state = read_state(file) if file.exists() else State("", b"")
            state = replace(state, name=Path(str(name)).name, path=None)
            for copy in self._run.states.glob(f"{glob.escape(state.name)}*.state"):
                with suppress(InputError):  # Another state by such a name keeps the name.
                    self._game.states.get(copy)
            (pins[worker],) = load_states(self._game, [state])
            self.keep_state(pins[worker])
        self._assigner.deal(self._workers, worker, steps, now)
        answer = {"worker": worker, "state": self._workers.upcoming[worker].name, "now": now}
        self._run.log_event(steps, "pin" if worker in pins else "release", **answer)
        return answer | {"step": steps, "pinned": worker in pins}
