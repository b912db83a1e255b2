"""The run folder. It is the user's folder too: only what retrorig wrote is changed or deleted."""

import fcntl
import itertools
import json
import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from retrorig.config.run import Config
from retrorig.config.settings import refuse
from retrorig.errors import InputError
from retrorig.files import SCRATCH_FILES, flush, write_bytes
from retrorig.store.agent_file import SHIPPED_AGENTS, AgentNotes
from retrorig.store.config_file import config_text, read_config, read_settings
from retrorig.store.logs import Row, cut_back, read_rows
from retrorig.store.migrate.settings import SHIMS, with_stored_shims

KILLED = "killed"
FAILED = "failed"
_LOGS = ("metrics", "episodes", "evaluations", "events")
# What a run's file leaves out, no profile may fill in with code that nobody has trusted.
_NO_CODE = {"factory": None, "reward": None, "wrappers": ()}
Trust = bool | Collection[str]
"""All of a run's code, none of it, or what has one of these names."""


class Run:
    def __init__(self, path: Path) -> None:
        self.given_path = path
        self.rom_sha1: str | None = None
        """Of the ROM that an exported agent was trained on."""
        self._reach_by(path)

    def _reach_by(self, path: Path) -> None:
        self.path = path
        self.config_path = path / "config.toml"
        self.states = path / "states"
        self.game = path / "game"
        self.checkpoints = path / "checkpoints"
        self.tensorboard = path / "tensorboard"
        self.replays = path / "replays"
        self.report = path / "report.html"
        self.requests = path / "requests"
        self.opponents = path / "guests"
        self.standings = path / "league.json"
        self.baselines = path / "baselines.json"
        self.demos = path / "demos"
        self.buffer = self.checkpoints / "memory"

    @property
    def location(self) -> Path:
        """Where the user finds the folder now, even if it was renamed during training."""
        with suppress(OSError):
            if self.path.samefile(self.given_path):
                return self.given_path
        return self.path.resolve()

    @property
    def is_gone(self) -> bool:
        """Deleted, or moved to another disk, which copies and then deletes."""
        return not self.config_path.exists()

    @classmethod
    def vacant(cls, out: str | None, game: str) -> Self:
        """The place for a new run. Nothing is written yet, so bad input leaves nothing behind."""
        if out is None:
            stem = re.sub(r"[^\w-]+", "-", Path(game).name) + time.strftime("-%Y%m%d-%H%M%S")
            paths = (Path("runs", f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
            return cls(next(path for path in paths if not path.exists()))
        run = cls(Path(out).expanduser())
        if run.path.exists() and (not run.path.is_dir() or any(run.path.iterdir())):
            raise run._taken()
        return run

    @classmethod
    def open(cls, path: str | Path) -> Self:
        run = cls(Path(path).expanduser())
        if not run.config_path.is_file():
            raise InputError(
                f"{path} is not a run: it has no config.toml. Name a folder that train made."
            )
        return run

    @classmethod
    def of_agent(cls, reference: str | Path) -> Self:
        """A run, or one that stands for an exported agent or a shipped one."""
        path = Path(reference).expanduser()
        path = path if path.exists() else SHIPPED_AGENTS.get(str(reference), path)
        if not path.is_file():
            return cls.open(reference)
        if not (notes := AgentNotes.read(path)):
            raise InputError(f"{path} is a run's checkpoint. Name the run, and it as --checkpoint.")
        run = cls(notes.unpack(path))
        run.given_path = path
        run.rom_sha1 = notes.rom_sha1
        run.replays = Path("replays")
        try:
            run.config(trust_code=True)
        except InputError as error:
            raise InputError(str(error).replace(str(run.config_path), str(path))) from None
        return run

    @classmethod
    def with_checkpoint(cls, reference: str | Path) -> tuple[Self, Path]:
        """A run and its latest checkpoint, or a checkpoint's file and its run."""
        path = Path(reference).expanduser()
        home = cls(path.resolve().parent.parent)
        if path.is_file() and home.config_path.is_file() and not _is_exported(path):
            return home, path
        return (run := cls.of_agent(reference)), run.find_checkpoint("latest")

    def _taken(self) -> InputError:
        return InputError(
            f"{self.path} already exists, and train never overwrites. Choose another --out, "
            "or go on with `retrorig resume`."
        )

    def create(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.checkpoints.mkdir()  # Of two trainers that race for a folder, one fails here.
        except FileExistsError:
            raise self._taken() from None
        except OSError as error:
            raise InputError(
                f"Cannot create {self.path}: {error.strerror}. Choose another --out."
            ) from None
        self.replays.mkdir()
        for log in ("metrics", "episodes"):
            self._log_path(log).touch()

    def write_config(self, config: Config) -> None:
        """This makes the folder a run, so whatever else a resume needs must be there first."""
        write_bytes(self.config_path, config_text(config).encode())

    @contextmanager
    def training(self) -> Iterator[None]:
        """Hold the run's lock, which the system frees however we end, and follow the folder."""
        with (self.path / ".lock").open("a") as lock:
            for tries_left in reversed(range(10)):  # `in_progress` holds it for an instant.
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if not tries_left:
                        raise InputError(
                            f"{self.path} is being trained by another process. Stop that first."
                        ) from None
                    time.sleep(0.05)
            with self._followed():
                yield

    @contextmanager
    def _followed(self) -> Iterator[None]:
        """On Linux, an open folder has a path that leads to it under any name, in workers too."""
        with ExitStack() as stack:
            stack.callback(os.close, descriptor := os.open(self.path, os.O_RDONLY))
            held = Path(f"/proc/{os.getpid()}/fd/{descriptor}")
            if held.exists() and held.samefile(self.path):
                self._reach_by(held)
                stack.callback(lambda: Run.__init__(self, self.location))
            yield

    @property
    def in_progress(self) -> bool:
        try:
            with (self.path / ".lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def note_stop(self, stop: str) -> None:
        """Keep in the lock's file what ended training. A full disk does without."""
        with suppress(OSError):
            (self.path / ".lock").write_text(stop)

    @property
    def last_stop(self) -> str:
        """A setting, a signal, request, KILLED or FAILED; or nothing, if the run does not tell."""
        with suppress(OSError, ValueError), (self.path / ".lock").open() as lock:
            return word if re.fullmatch(r"\w+", word := lock.read(20)) else ""
        return ""

    def config(self, trust_code: Trust = False, **changes: Any) -> Config:
        """The run's settings. Those that would import somebody's code need `trust_code`."""
        if "wrappers" in changes:
            stored = read_config(self.config_path).env.wrappers
            changes["wrappers"] = with_stored_shims(changes["wrappers"], stored)
        config = Config.merged(_NO_CODE, read_config(self.config_path, changes).given())
        refuse(config.faults(), self.config_path)
        named = (names for setting, names in config.code().items() if setting not in changes)
        trusted = config.code_names() if trust_code is True else {*SHIMS, *(trust_code or ())}
        code = [name for names in named for name in names if name not in trusted]
        if code:
            raise InputError(
                f"{self.given_path} imports and runs this code: {', '.join(code)}. If you trust "
                "it, add --trust-code, or in Python trust_code=True; or to train, name it yourself."
            )
        return config

    def settings(self) -> dict[str, Any]:
        """As they are stored, flat: states are bare names, and nothing is imported."""
        self.config(trust_code=True)  # For its checks.
        return Config.flatten(read_settings(self.config_path))[0]

    def own_state(self, name: str) -> str:
        """The path of the run's copy of a state, or the name as it is if there is no copy."""
        copy = self.states / f"{name}.state"
        return str(copy) if "/" not in name and copy.is_file() else name

    def _log_path(self, log: str) -> Path:
        return self.path / f"{log}.jsonl"

    def append(self, log: str, row: dict[str, Any]) -> None:
        with self._log_path(log).open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")

    def log_event(self, step: int, event: str, **details: Any) -> None:
        self.append("events", {"step": step, "event": event, **details})

    def rows(self, log: str) -> Iterator[Row]:
        return read_rows(self._log_path(log))

    def read(self, log: str) -> list[Row]:
        return list(self.rows(log))

    def flush_logs(self) -> None:
        for path in filter(Path.exists, map(self._log_path, _LOGS)):
            flush(path)

    def rewind(self, steps: int) -> None:
        """Set aside what training logged after a checkpoint, and delete half-written files."""
        for path in map(self._log_path, _LOGS):
            cut_back(path, steps, self.path / "cut-back" / path.name)
        for scratch in (*self.path.rglob(SCRATCH_FILES), *self.buffer.glob(SCRATCH_FILES)):
            scratch.unlink(missing_ok=True)

    @property
    def preview_path(self) -> Path:
        return self.path / "clips" / "preview.png"

    def clip_path(self, replay: str) -> Path:
        return self.path / "clips" / f"{Path(replay).stem}.mp4"

    def checkpoint_path(self, name: str) -> Path:
        return self.checkpoints / f"{name}.safetensors"

    def snapshots(self) -> list[Path]:
        """The league's, oldest first."""
        return sorted(self.checkpoints.glob(f"snapshot-{'[0-9]' * 9}*.safetensors"))

    def milestones(self) -> list[Path]:
        return sorted(self.checkpoints.glob(f"step-{'[0-9]' * 9}*.safetensors"))

    def find_checkpoint(self, name: str) -> Path:
        """A checkpoint by name (latest, best, step-N), by its step, or by its path."""
        step = name.isdecimal() and len(name) < 20
        names = (milestone_name(int(name)), snapshot_name(int(name))) if step else (name,)
        named = map(self.checkpoint_path, names)
        for path in (*named, self.checkpoints / name, Path(name).expanduser()):
            if path.is_file():
                return path
        have = sorted(path.stem for path in self.checkpoints.glob("*.safetensors"))
        raise InputError(
            f"{self.path} has no checkpoint {name!r}. It has: {', '.join(have) or 'none yet'}."
        )


def _is_exported(path: Path) -> bool:
    with suppress(InputError):  # A damaged checkpoint is reported when it is read.
        return bool(AgentNotes.read(path))
    return False


def milestone_name(step: int) -> str:
    return f"step-{step:09d}"


def exploiter_name(step: int) -> str:
    return f"exploiter-{step:09d}"


def snapshot_name(step: int) -> str:
    return f"snapshot-{step:09d}"
