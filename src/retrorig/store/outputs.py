"""The one rule for files that the user names as a command's output."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from retrorig.errors import InputError
from retrorig.files import MIB
from retrorig.store.agent_file import AgentNotes
from retrorig.store.run import Run

_ALSO_A_RUNS = (".lock", "clips", "cut-back", "game", "wandb")


@dataclass(frozen=True)
class Kind:
    """A kind of output, and how to tell one by its content."""

    name: str
    recognises: Callable[[Path], bool]
    suffix: str = ""
    """The suffix that its name must have, if any."""
    needs_force: bool = False


def _starts_with(pattern: bytes) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(MIB), re.DOTALL))

    return recognises


def _is_agent(path: Path) -> bool:
    with suppress(InputError):
        return AgentNotes.read(path) is not None
    return False


def _is_onnx_agent(path: Path) -> bool:
    """Look for our metadata, which protobuf writes after the weights."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - MIB))
        return b"retrorig_config" in file.read()


REPORT = Kind("a report", _starts_with(rb"<!doctype html>.*retrorig</title>"))
RUNS_CSV = Kind("a report's CSV file", _starts_with(b"rank,group,run,seed,step,seconds,"))
STATES_CSV = Kind("an evaluation's CSV file", _starts_with(b"state,episodes,win_rate,"))
PNG = Kind("a PNG picture", _starts_with(b"\x89PNG\r\n"), ".png")
MP4 = Kind("an MP4 video", _starts_with(b"....ftyp"), ".mp4")
GIF = Kind("a GIF", _starts_with(b"GIF8[79]a"), ".gif")
STATE = Kind("a save state", _starts_with(b"\x1f\x8b"), ".state")
AGENT = Kind("an exported agent", _is_agent, ".safetensors", needs_force=True)
ONNX = Kind("an exported agent", _is_onnx_agent, ".onnx", needs_force=True)


def checked_output(path: Path, *kinds: Kind, force: bool = False) -> Path:
    """Return the path to write, with links followed, or refuse if writing would lose a file.

    The suffix chooses among several `kinds`. Nothing is written, so call it before the work.
    """
    kind = next((one for one in kinds if one.suffix in ("", path.suffix.lower())), None)
    if kind is None:
        suffixes = " or ".join(one.suffix for one in kinds)
        raise InputError(f"{path} should be a file that ends in {suffixes}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file to write.")
    if path.exists() and not path.is_file():
        return path  # A pipe has no content to lose.
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise InputError(f"{path} is a link that leads in a circle. Choose another name.")
    if _belongs_to_a_run(target, kind):
        raise InputError(f"{path} belongs to a run. Choose another name.")
    if target.exists() and target.stat().st_size:
        if not kind.recognises(target):
            raise InputError(
                f"{path} exists and is not {kind.name}, so it is not replaced. Choose another name."
            )
        if kind.needs_force and not force:
            raise InputError(f"{path} is {kind.name}. To replace it, add --force.")
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is no writable folder. Choose another.")
    return target if path.is_symlink() else path


def check_apart(one: Path | None, other: Path | None) -> None:
    """Refuse two outputs of which the second would take the place of the first."""
    if one and other:
        first, second = (Path(os.path.realpath(path)) for path in (one, other))
        if first == second:
            raise InputError(f"{one} and {other} are one file. Give each output its own name.")


def _belongs_to_a_run(target: Path, kind: Kind) -> bool:
    """Tell whether a run keeps this file, or may do so later. Other names in it are the user's."""
    for run in map(Run, target.parents):
        if not (run.config_path.is_file() and run.checkpoints.is_dir()):
            continue
        entry = run.path / target.relative_to(run.path).parts[0]
        if entry == run.report:
            return kind is not REPORT
        if entry == run.replays:  # Of a game without replays, a video is the only recording.
            is_recording = target.suffix == ".mp4" and not target.with_suffix(".bk2").exists()
            return is_recording and target.exists()
        if entry in vars(run).values() or entry.name in _ALSO_A_RUNS or entry.suffix == ".jsonl":
            return True
    return False
