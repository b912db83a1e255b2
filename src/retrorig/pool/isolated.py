"""Emulating in a process that can be thrown away. A bad state can hang the core for good."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from retrorig.envs.actions import ActionMap
from retrorig.errors import InputError, WorkerError
from retrorig.games.states import is_shipped
from retrorig.pool.process import Job, WorkerProcess, close_all
from retrorig.pool.protocol import EnvInfo
from retrorig.records import State
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.opening import OpenGame
from retrorig.tasks.state_library import Reference

_HANG_SECONDS = 3.0
_JOB_HANG_SECONDS = 10.0
_TRIAL_STEPS = 10


@contextmanager
def _started(
    label: str, task: BuildSpec | Job, state: State, seconds: float
) -> Iterator[WorkerProcess]:
    process = WorkerProcess(label, state, seconds)
    try:
        process.start(task)
        yield process
    finally:
        close_all([process])


def probe(build_spec: BuildSpec, state: State, deadline_seconds: float) -> EnvInfo:
    """Return the env info that a worker would give, once the user's code has worked."""
    with _started("A worker", build_spec, state, deadline_seconds) as process:
        env_info: EnvInfo = process.receive()
        if (build_spec.spec.wrappers or build_spec.spec.reward) and ActionMap(
            env_info.action_space
        ).count:
            process.call("reset", 0)
            process.call("step", 0)
        return env_info


def load_states(game: OpenGame, references: Sequence[Reference] | None) -> list[State]:
    """Find states, and try those that are new."""
    found = game.states.get_all(references)
    new = {state.name: state for state in found if state.name not in game.states.tried}
    sources = {state.path or name: state for name, state in new.items()}  # Levels share theirs.
    try_states(game.build_spec, list(sources.values()))
    game.states.tried.update(new)
    return found


def try_states(build_spec: BuildSpec, states: Sequence[State]) -> None:
    """Raise InputError for the first state that the core rejects, hangs on or crashes on."""
    if not (states := [state for state in states if not is_shipped(state)]):
        return
    # A fault in users' code is not the state's, and no state may be played before it is tried.
    bare = replace(build_spec.changed(wrappers=(), reward=None, fast_frames=False), opponents=())
    with _started("The trial", bare, states[0], _HANG_SECONDS) as process:
        process.receive()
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
                    f"damaged, or from another console. Use a state saved from "
                    f"{build_spec.spec.game}.\n{error}"
                ) from None


def run_isolated(job: Job, source: Path) -> Any:
    """Run a job that emulates `source` in a process of its own, and return its result."""
    try:
        with _started(
            "The playback", partial(_or_os_error, job), State(source.name, b""), _JOB_HANG_SECONDS
        ) as process:
            process.receive()
            result = process.receive()
    except WorkerError as error:
        if "Traceback" in str(error):
            raise
        raise InputError(
            f"{source} hangs or crashes the emulator: it is damaged, or from another console. "
            f"Get a whole copy.\n{error}"
        ) from None
    if isinstance(result, OSError):
        raise result
    return result


def _or_os_error(job: Job, *arguments: Any) -> Any:
    """Hand a failed write back as it is, so that it is told like any other."""
    try:
        return job(*arguments)
    except OSError as error:
        return OSError(error.errno, error.strerror or str(error), error.filename)
