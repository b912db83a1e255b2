"""Emulating in a process that can be thrown away. A bad state can hang the core for good."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.envs.actions import Numbering
from retrorig.envs.plan import Plan
from retrorig.envs.resolve import OpenGame
from retrorig.envs.states import Reference
from retrorig.errors import InputError, WorkerError
from retrorig.games.states import State
from retrorig.pool.process import Job, WorkerProcess, close_all
from retrorig.pool.protocol import Greeting

_HANG_SECONDS = 3.0
_JOB_HANG_SECONDS = 10.0
_TRIAL_STEPS = 10


@contextmanager
def _started(label: str, task: Plan | Job, state: State, seconds: float) -> Iterator[WorkerProcess]:
    process = WorkerProcess(label, state, seconds)
    try:
        process.start(task)
        yield process
    finally:
        close_all([process])


def probe(plan: Plan, state: State, deadline_seconds: float) -> Greeting:
    """The shapes and the actions that a worker would have, once the user's code has worked."""
    with _started("A worker", plan, state, deadline_seconds) as process:
        greeting = process.greeting()
        if (plan.spec.wrappers or plan.spec.reward) and Numbering(greeting.action_space).count:
            process.call("reset", 0)
            process.call("step", 0)
        return greeting


def load_states(game: OpenGame, references: Sequence[Reference] | None) -> list[State]:
    """Find states, and try those that are new."""
    found = game.states.get_all(references)
    new = {state.name: state for state in found if state.name not in game.states.tried}
    try_states(game.plan, list(new.values()))
    game.states.tried.update(new)
    return found


def try_states(plan: Plan, states: Sequence[State]) -> None:
    """Raise InputError for the first state that the core rejects, hangs on or crashes on."""
    if not (states := [state for state in states if not state.shipped]):
        return
    # A fault in users' code is not the state's, and no state may be played before it is tried.
    bare = replace(plan.changed(wrappers=(), reward=None, fast_frames=False), views=())
    with _started("The trial", bare, states[0], _HANG_SECONDS) as process:
        process.greeting()
        for state in states:
            process.state = state
            try:
                process.send("set_state", state, False)
                process.call("reset", 0)
                for _ in range(_TRIAL_STEPS):
                    process.call("step", 0)
            except WorkerError as error:
                if script := re.search(r"ScriptError: (.*)", str(error)):
                    raise InputError(script[1]) from None
                raise InputError(
                    f"The state {state.path or state.name} hangs or crashes the emulator: it is "
                    f"damaged, or from another console. Use a state saved from {plan.spec.game}."
                    f"\n{error}"
                ) from None


def run_apart(job: Job, source: Path) -> Any:
    """What a job that emulates `source` returns. This process may hold an emulator meanwhile."""
    try:
        with _started("The playback", job, State(source.name, b""), _JOB_HANG_SECONDS) as process:
            process.receive()
            return process.receive()
    except WorkerError as error:
        if "Traceback" in str(error):
            raise
        raise InputError(
            f"{source} hangs or crashes the emulator: it is damaged, or from another console. "
            f"Get a whole copy.\n{error}"
        ) from None
