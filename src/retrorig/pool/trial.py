"""Emulating in a process that can be thrown away. A bad state can hang the core for good."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.envs.plan import Plan
from retrorig.errors import InputError, WorkerError
from retrorig.games.states import State
from retrorig.pool.process import Job, WorkerProcess, close_all

_HANG_SECONDS = 3.0
_JOB_HANG_SECONDS = 10.0
_TRIAL_STEPS = 10


def try_states(plan: Plan, states: Sequence[State]) -> None:
    """Raise InputError for the first state that the core rejects, hangs on or crashes on."""
    if not states:
        return
    spec = copy(plan.spec)
    vars(spec)["wrappers"] = ()  # A fault in users' code is not the state's.
    process = WorkerProcess("The trial", states[0], _HANG_SECONDS)
    try:
        process.start(replace(plan, spec=spec))
        process.greeting()
        for state in states:
            process.state = state
            try:
                process.send("set_state", state, False)
                process.call("reset", 0)
                for _ in range(_TRIAL_STEPS):
                    process.call("step", 0)
            except WorkerError as error:
                raise InputError(
                    f"The state {state.path or state.name} hangs or crashes the emulator: it is "
                    f"damaged, or from another console. Use a state saved from {plan.spec.game}."
                    f"\n{error}"
                ) from None
    finally:
        close_all([process])


def run_apart(job: Job, source: Path) -> Any:
    """What a job that emulates `source` returns. This process may hold an emulator meanwhile."""
    process = WorkerProcess("The playback", State(source.name, b""), _JOB_HANG_SECONDS)
    try:
        process.start(job)
        process.receive()
        return process.receive()
    except WorkerError as error:
        if "Traceback" in str(error):
            raise
        raise InputError(
            f"{source} hangs or crashes the emulator: it is damaged, or from another console. "
            f"Get a whole copy.\n{error}"
        ) from None
    finally:
        close_all([process])
