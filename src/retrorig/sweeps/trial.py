"""One run of a sweep, trained and evaluated in processes of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from retrorig.config.run import Config
from retrorig.errors import RetrorigError
from retrorig.evaluation.summary import headline
from retrorig.files import write_bytes
from retrorig.store.config_file import described_text
from retrorig.store.run import Run

_EVALUATION_SEED = 777  # Every run meets the same episodes.


def _own_task(run: Run) -> list[str]:
    """Return the flags that make `eval` play a run's held-out states and its fixed opponents."""
    config = run.config(trust_code=True)
    flags = ["--states", *map(run.own_state, config.eval_states)] if config.eval_states else []
    if against := config.league.against:
        side = config.env.fight.side
        flags += ["--against", *against, *["--side", side] * (side != "either")]
    return flags


class Trainers:
    def __init__(self, folder: Path | None = None) -> None:
        """The processes work in `folder`."""
        self._folder = folder
        self._processes = set[subprocess.Popen]()
        self._stopping = False

    def score(self, config: Config, run: Run, episodes: int) -> float:
        """Finish a run from wherever it is, and return its win rate, or else its return."""
        while run.in_progress and not self._stopping:  # Its sweep was killed, and it was not.
            time.sleep(0.2)
        if run.config_path.exists():
            self._call(run, "resume", run.path, "--trust-code")
        else:
            shutil.rmtree(run.path, ignore_errors=True)
            write_bytes(
                file := run.path.with_suffix(".toml"), described_text(config.given()).encode()
            )
            self._call(run, "train", file, "--out", run.path)
        flags = ["--episodes", episodes, "--seed", _EVALUATION_SEED, "--trust-code"]
        return headline(self._call(run, "eval", run.path, *flags, *_own_task(run)))

    def _call(self, run: Run, *words: object) -> dict[str, Any]:
        if self._stopping:
            raise RetrorigError("The sweep was stopped.")
        command = [sys.executable, "-m", "retrorig", *map(str, words), "--json"]
        with (log := run.path.with_suffix(".log")).open("wb") as errors:
            process = subprocess.Popen(
                command,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                process_group=0,  # It gets one signal, from `stop`.
            )
        self._processes.add(process)
        printed = process.communicate()[0]
        self._processes.discard(process)
        if process.returncode:
            _, said, why = os.fsdecode(log.read_bytes()).rpartition("error: ")
            last_line = why.strip().rpartition("\n")[2]
            ending = f"It ended with status {process.returncode}. {last_line}"
            raise RetrorigError((why if said else ending).strip())
        return json.loads(printed)

    def stop(self) -> None:
        """Each run saves itself."""
        self._stopping = True
        for process in list(self._processes):
            process.terminate()
