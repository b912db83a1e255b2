"""Asking a run in progress for something. A request and its answer are files in the run's folder.

Files work on a shared file system too, and give the say to whoever may write to the run.
"""

import json
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from retrorig.errors import InputError, RetrorigError
from retrorig.files import make_folder, read_json
from retrorig.store.run import Run

POLICY_FILE = "policy.safetensors"
_REQUEST = "request.json"
_ANSWER = "answer.json"
_POLL_SECONDS = 0.04
_PATIENCE_SECONDS = 120.0


@dataclass(frozen=True)
class WorkerStatus:
    """Says what one worker plays."""

    worker: int
    playing: str
    upcoming: str
    pinned: bool


@dataclass(frozen=True)
class Look:
    """Holds a moment of a run in progress."""

    step: int
    seconds: float
    evaluating: bool
    workers: list[WorkerStatus]
    pictures: dict[str, str]
    """A data URL for each worker that was asked for and has a picture, by its number."""
    drawing_seconds: float
    """The time that the pictures took from training. Whoever asks again should rest by it."""


def _put(path: Path, content: Any) -> None:
    """Write a file whole. It need not outlast a crash, so the trainer never waits for the disk."""
    scratch = path.with_suffix(".part")
    scratch.write_text(json.dumps(content, default=asdict))
    scratch.replace(path)


@contextmanager
def _asked(
    run: Run, request: dict[str, Any], files: Mapping[str, bytes], patience_seconds: float
) -> Iterator[tuple[Any, Path]]:
    """Give the trainer's answer, and the folder in which it may have left files."""
    if not run.in_progress:
        raise InputError(f"{run.path} is not training now. This is for a run in progress.")
    folder = make_folder(run.requests / f"{time.time_ns()}-{uuid.uuid4().hex}")
    try:
        for name, data in files.items():
            (folder / name).write_bytes(data)
        _put(folder / _REQUEST, request)
        by = time.monotonic() + patience_seconds
        while run.in_progress and time.monotonic() < by and not (folder / _ANSWER).exists():
            time.sleep(_POLL_SECONDS)
        if not (folder / _ANSWER).exists():
            raise RetrorigError(f"{run.path} has stopped, or does not answer. Nothing was changed.")
        answer = json.loads((folder / _ANSWER).read_bytes())
        if "error" in answer:
            raise InputError(answer["error"])
        yield answer["value"], folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def ask(
    run: Run,
    kind: str,
    files: Mapping[str, bytes] | None = None,
    patience_seconds: float = _PATIENCE_SECONDS,
    **details: Any,
) -> Any:
    """Send a request to the run's trainer, and wait for its answer."""
    with _asked(run, {"kind": kind, **details}, files or {}, patience_seconds) as (answer, _):
        return answer


def look(
    run: Run,
    shown: Sequence[int] = (),
    view: str = "screen",
    patience_seconds: float = _PATIENCE_SECONDS,
) -> Look:
    """Ask what the workers play, and for the screen or network `view` of those `shown`."""
    answer = ask(run, "look", patience_seconds=patience_seconds, shown=list(shown), view=view)
    return Look(**answer | {"workers": [WorkerStatus(**one) for one in answer["workers"]]})


@contextmanager
def current_policy(run: Run) -> Iterator[Path]:
    """Give a checkpoint of the policy as it is now. The file lasts as long as the block."""
    with _asked(run, {"kind": "policy"}, {}, _PATIENCE_SECONDS) as (_, folder):
        yield folder / POLICY_FILE


def answer_all(run: Run, answer: Callable[[dict[str, Any], Path], Any]) -> None:
    """Have `answer` take each waiting request and its folder, the oldest first."""
    for path in sorted(run.requests.glob(f"*/{_REQUEST}")):
        with suppress(OSError):  # Whoever asked may have gone, and taken the folder along.
            try:
                content = {"value": answer(read_json(path), path.parent)}
            except InputError as error:
                content = {"error": str(error)}
            path.unlink()
            _put(path.with_name(_ANSWER), content)


def drop_unanswered(run: Run) -> None:
    """Forget what was asked of an earlier trainer, so that an old stop cannot end this one."""
    for path in run.requests.glob(f"*/{_REQUEST}"):
        shutil.rmtree(path.parent, ignore_errors=True)
