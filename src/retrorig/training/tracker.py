"""Copying a run's settings, metrics and videos to Weights & Biases. Its faults never stop a run."""

import secrets
import warnings
from collections.abc import Callable
from typing import Any

from retrorig.errors import needing_extra
from retrorig.store.run import Run
from retrorig.store.sharing import without_paths

_PATIENCE_SECONDS = 20
# By itself it would send the command line, and the paths of the program, its folder and Python.
_PRIVATE: Any = {"x_disable_meta": True, "disable_git": True, "save_code": False}


class Tracker:
    def __init__(self, run: Run, project: str | None, steps: int) -> None:
        self._run = run
        self._remote = None
        self._working = bool(project)
        self._guarded(lambda: self._open(project, steps))

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            if self._working:
                action()
        except Exception as error:
            self._working = False
            warnings.warn(f"The run goes on without Weights & Biases. {error}", stacklevel=1)

    def _open(self, project: str | None, steps: int) -> None:
        with needing_extra("wandb_project", "wandb", "wandb"):
            import wandb
        run = self._run
        known = [row["id"] for row in run.rows("events") if row.get("event") == "wandb"]
        identity = known[-1] if known else secrets.token_hex(6)
        waits: Any = dict.fromkeys(("init_timeout", "login_timeout"), _PATIENCE_SECONDS)
        self._remote = remote = wandb.init(
            project=project,
            id=identity,
            resume="allow",
            name=run.location.resolve().name,
            dir=run.location.absolute(),  # Its service may have started in another folder.
            config=without_paths(run.settings())[0],
            reinit="create_new",
            settings=wandb.Settings(console="off", silent=True, **_PRIVATE, **waits),
        )
        # Its own count could not go back on a resume.
        remote.define_metric("*", step_metric="step")
        if not known:
            run.log_event(steps, "wandb", id=identity)

    def log(self, steps: int, values: dict[str, Any]) -> None:
        self._guarded(lambda: self._remote and self._remote.log(values | {"step": steps}))

    def close(self, steps: int) -> None:
        def upload() -> None:
            import wandb

            clips = sorted(self._run.preview_path.parent.glob("*.mp4"))
            self.log(steps, {f"videos/{c.stem}": wandb.Video(str(c), format="mp4") for c in clips})

        self._guarded(upload)
        self._working = self._remote is not None
        self._guarded(lambda: self._remote and self._remote.finish())
