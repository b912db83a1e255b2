"""From a config, or a run that was stopped, to a finished run."""

import errno
import shlex
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retrorig.agents.devices import pick_device
from retrorig.config.run import Config, read_config
from retrorig.errors import InputError, RetrorigError
from retrorig.records import Matchmaker
from retrorig.report.page import write_report
from retrorig.runs import Run
from retrorig.training.assembly import assemble
from retrorig.training.callbacks import Callback, Callbacks
from retrorig.training.clips import make_clips
from retrorig.training.defaults import with_game_defaults, with_new_stops
from retrorig.training.loop import Trainer
from retrorig.training.saves import newest_whole


@dataclass(frozen=True)
class Finished:
    path: Path
    stop: str
    steps: int
    mean_return: float | None


def train(
    config: Config | Mapping[str, Any] | str | Path,
    *,
    matchmaker: Matchmaker | None = None,
    on_progress: Callback | None = None,
    on_game: Callback | None = None,
    on_evaluation: Callback | None = None,
    stop_when: Callback | None = None,
    ray: str | None = None,
) -> Finished:
    """Train as a config or its file says. Nothing is written until all input has been checked."""
    callbacks = Callbacks(on_progress, on_game, on_evaluation, stop_when)
    if isinstance(config, Mapping):
        config = read_config(flags=dict(config))
    elif not isinstance(config, Config):
        config = read_config(Path(config).expanduser())
    if matchmaker is not None and Matchmaker not in type(matchmaker).__mro__:
        raise InputError(
            "The matchmaker should be an instance of a subclass of retrorig.Matchmaker."
        )
    config = with_game_defaults(config)
    run = Run.vacant(config.out, config.env.game)
    with _naming_a_full_disk(run), ExitStack() as stack:
        trainer = assemble(stack, config, run, matchmaker, new=True, ray=ray)
        return _finish(trainer, stack, callbacks)


def resume(
    run: str | Path,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    device: str | None = None,
    trust_code: bool = False,
    matchmaker: Matchmaker | None = None,
    on_progress: Callback | None = None,
    on_game: Callback | None = None,
    on_evaluation: Callback | None = None,
    stop_when: Callback | None = None,
    ray: str | None = None,
    wrappers: Any = None,
    factory: Any = None,
) -> Finished:
    """Go on from a run's newest whole checkpoint: to `steps` in all, or for `minutes` more."""
    callbacks = Callbacks(on_progress, on_game, on_evaluation, stop_when)
    folder = Run.open(run)
    code = {k: v for k, v in {"wrappers": wrappers, "factory": factory}.items() if v is not None}
    config = folder.config(trust_code, **code)
    with _naming_a_full_disk(folder), ExitStack() as stack:
        stack.enter_context(folder.training())
        tree = newest_whole(folder)
        if tree and tree["roster"]["own"] and not matchmaker:
            raise InputError(
                f"{run} was trained with a matchmaker of your own. Pass it to retrorig.resume."
            )
        if tree and "collector" not in tree and ray is None:
            warnings.warn(
                f"{run} was trained on a cluster, and goes on here with all its {config.workers} "
                "workers. To use a cluster again, add --ray ADDRESS.",
                stacklevel=2,
            )
        config = with_new_stops(config, tree, steps, minutes)
        config = config.replace(device=device or _usable(config.device))
        trainer = assemble(stack, config, folder, matchmaker, new=False, tree=tree, ray=ray)
        return _finish(trainer, stack, callbacks)


def _usable(device: str) -> str:
    try:
        pick_device(device)
    except InputError:
        warnings.warn(f"There is no device {device!r} here, so the run moves.", stacklevel=1)
        return "auto"
    return device


def _finish(trainer: Trainer, stack: ExitStack, callbacks: Callbacks) -> Finished:
    stop, run = trainer.train(callbacks), trainer.run
    stack.close()
    try:
        if not stop.startswith("SIG"):  # Whoever sent that is waiting.
            make_clips(run)
    finally:
        write_report([run], run.report)
    return Finished(run.path, stop, trainer.steps, trainer.journal.mean_return)


@contextmanager
def _naming_a_full_disk(run: Run) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RetrorigError(
            f"Cannot write in {run.path}: {error.strerror}. Its last checkpoint is intact. Free "
            f"some space, then run: retrorig resume {shlex.quote(str(run.path))}"
        ) from None
