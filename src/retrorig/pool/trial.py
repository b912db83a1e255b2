"""Trying states in a process that can be thrown away. A bad one can hang the core for good."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from retrorig.envs.plan import Plan
from retrorig.errors import InputError, WorkerError
from retrorig.games.states import State
from retrorig.pool.process import WorkerProcess, close_all

_START_SECONDS = 60.0
_HANG_SECONDS = 3.0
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
        process.greeting(_START_SECONDS)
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
