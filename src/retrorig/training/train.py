"""From a config, or a run that was stopped, to a finished run."""

import errno
import os
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retrorig.agents.devices import hardware_of, pick_device
from retrorig.config.run import Config
from retrorig.envs.stack import unstacked_shapes
from retrorig.errors import InputError, RetrorigError
from retrorig.interfaces import Matchmaker
from retrorig.report.baselines import make_baselines
from retrorig.report.clips import make_clips
from retrorig.report.making import write_report
from retrorig.store.config_file import read_config
from retrorig.store.requests import drop_unanswered
from retrorig.store.rotation import newest_whole
from retrorig.store.run import Run
from retrorig.training.build import build_trainer
from retrorig.training.changes import checked_changes, with_changes
from retrorig.training.logger import Callback, checked_callbacks
from retrorig.training.loop import Trainer
from retrorig.training.preset import training_config
from retrorig.training.stops import with_a_stop, with_new_stops
from retrorig.training.tracker import Tracker


@dataclass(frozen=True)
class Finished:
    path: Path
    stop: str
    steps: int
    mean_return: float | None

    def __fspath__(self) -> str:
        """Let the result stand for its run, wherever a run's path is taken."""
        return str(self.path)


def train(
    config: Config | Mapping[str, Any] | str | Path | None = None,
    *,
    matchmaker: Matchmaker | None = None,
    on_progress: Callback | None = None,
    on_episode: Callback | None = None,
    on_evaluation: Callback | None = None,
    stop_when: Callback | None = None,
    on_start: Callable[[Path], object] = lambda _: None,
    ray: str | None = None,
    trust_code: bool = False,
    **settings: Any,
) -> Finished:
    """Train as a config or its file says; `settings` override it. Bad input writes nothing."""
    callbacks = checked_callbacks(on_progress, on_episode, on_evaluation, stop_when)
    if isinstance(config, Config):
        config = config.replace(**settings)
    elif isinstance(config, Mapping | None):
        config = Config.merged(config or {}, settings)
    else:
        config = read_config(Path(config).expanduser(), settings)
    if matchmaker is not None and Matchmaker not in type(matchmaker).__mro__:
        raise InputError(
            "The matchmaker should be an instance of a subclass of retrorig.Matchmaker."
        )
    config = with_a_stop(training_config(config, trust_code=trust_code))
    run = Run.vacant(config.out, config.env.game)
    with _naming_a_full_disk(run), ExitStack() as stack:
        trainer = build_trainer(stack, config, run, callbacks, matchmaker, ray, trust_code)
        return _finish(trainer, stack, on_start)


def resume(
    run: str | os.PathLike,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    device: str | None = None,
    trust_code: bool = False,
    matchmaker: Matchmaker | None = None,
    on_progress: Callback | None = None,
    on_episode: Callback | None = None,
    on_evaluation: Callback | None = None,
    stop_when: Callback | None = None,
    on_start: Callable[[Path], object] = lambda _: None,
    ray: str | None = None,
    wrappers: Any = None,
    factory: Any = None,
    total_timesteps: int | None = None,
    reward: Any = None,
    network: Any = None,
    **settings: Any,
) -> Finished:
    """Go on from a run's newest whole checkpoint: to `steps` in all, or for `minutes` more."""
    changes = checked_changes(settings)
    callbacks = checked_callbacks(on_progress, on_episode, on_evaluation, stop_when)
    asked = Config(**_given(steps=steps, total_timesteps=total_timesteps, minutes=minutes))
    folder = Run.open(run := os.fspath(run))
    own_code = _given(wrappers=wrappers, factory=factory, reward=reward, network=network)
    stored = folder.config(trust_code, **own_code)
    with _naming_a_full_disk(folder), ExitStack() as stack:
        stack.enter_context(folder.training())
        drop_unanswered(folder)
        saved = newest_whole(folder)
        if saved and saved["assigner"]["own"] and not matchmaker:
            raise InputError(
                f"{run} was trained with a matchmaker of your own. Pass it to retrorig.resume."
            )
        if saved and "collector" not in saved and ray is None:
            warnings.warn(
                f"{run} was trained on a cluster, and goes on here with all its {stored.workers} "
                "workers. To use a cluster again, add --ray ADDRESS.",
                stacklevel=2,
            )
        shapes = saved and unstacked_shapes(saved["shapes"], stored.env.frame_stack)
        config = with_new_stops(stored, saved, asked)
        config = config.replace(device=device or _usable(config.device))
        config = with_changes(stored, config, changes, shapes or None, hardware_of(config.device))
        trainer = build_trainer(
            stack, config, folder, callbacks, matchmaker, ray, trust_code, stored, saved
        )
        return _finish(trainer, stack, on_start)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _usable(device: str) -> str:
    try:
        pick_device(device)
    except InputError:
        warnings.warn(f"There is no device {device!r} here, so the run moves.", stacklevel=1)
        return "auto"
    return device


def _finish(trainer: Trainer, stack: ExitStack, on_start: Callable[[Path], object]) -> Finished:
    run, agent = trainer.run, trainer.agent
    tracker = Tracker(run, trainer.config.wandb_project, agent.steps)
    trainer.logger.copy_to = tracker.log
    with ExitStack() as last:
        last.callback(lambda: tracker.close(agent.steps))
        on_start(run.location)
        stop = trainer.train()
        stack.close()
        last.callback(write_report, run)
        if not stop.startswith("SIG"):  # Whoever sent that is waiting.
            make_clips(run, trainer.config)
            make_baselines(run, trainer.config)
    return Finished(run.path, stop, trainer.agent.steps, trainer.logger.mean_return)


@contextmanager
def _naming_a_full_disk(run: Run) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RetrorigError(
            f"Cannot write in {run.location}: {error.strerror}. Its last checkpoint is intact. "
            f"Free some space, then run: retrorig resume {shlex.quote(str(run.location))}"
        ) from None
