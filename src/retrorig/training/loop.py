"""The training loop."""

import math
import statistics
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from retrorig.agents.policy import random_action_chances
from retrorig.config.run import Config
from retrorig.errors import RetrorigError, WorkerError, checked_index
from retrorig.games.states import State
from retrorig.records import Learner, Memory
from retrorig.runs import Run, milestone_name
from retrorig.training.assignments import Desk
from retrorig.training.callbacks import Callback, Callbacks
from retrorig.training.checkpoint import save_checkpoint
from retrorig.training.examiner import Examiner
from retrorig.training.feed import Feed
from retrorig.training.interrupts import stop_requests
from retrorig.training.journal import Journal
from retrorig.training.league.members import League
from retrorig.training.roster import Roster
from retrorig.training.saves import Saves

_CALIBRATION_SAMPLES = 256


class _StopRequestedError(Exception):
    pass


def _tell(callback: Callback | None, row: dict[str, Any]) -> Any:
    return callback and callback(row)


@dataclass
class Trainer:
    config: Config
    run: Run
    outline: dict[str, Any]
    """The network's `shapes` and number of `actions`."""
    feed: Feed
    memory: Memory
    learner: Learner
    roster: Roster
    examiner: Examiner
    journal: Journal
    saves: Saves
    league: League | None = None
    callbacks: Callbacks = field(default_factory=Callbacks, init=False)
    steps: int = field(default=0, init=False)
    _stride: int = field(default=0, init=False)
    _memory_since_step: int = field(default=0, init=False)
    _saved_step: int = field(default=0, init=False)
    _satisfied: bool = field(default=False, init=False)

    def start(self) -> None:
        self.feed.start()
        if self.league:
            self.league.start()
        for worker in range(self.config.workers):
            self.roster.deal(self.feed.seats, worker, self.steps)

    def train(self, callbacks: Callbacks) -> str:
        """Train until a stop, and name it: a setting, stop_when, SIGINT or SIGTERM."""
        self.callbacks, self._desk = callbacks, Desk(self.run, self._pin)
        first_step = self._logged_step = self.steps
        with stop_requests(self.feed.seats.hurry) as self._signals:
            try:
                while not (stop := self._stop()):
                    self.step()
                    self._do_chores()
            except WorkerError as error:
                self.journal.note_event(self.steps, "gave up", {"incident": str(error)})
                self._checkpoint()
                raise WorkerError(f"{error}\nThe run is saved at step {self.steps:,}.") from None
            if self.steps > self._logged_step:
                self._log()
            if self.steps > self._saved_step or not self.steps:
                self._checkpoint()
            evaluated = self.examiner.last_step
            if (
                self.steps > first_step
                and evaluated not in (None, self.steps)
                and not self._signals
            ):
                self._evaluate()
        return stop

    def step(self) -> None:
        """One step of the workers, with the learning that falls on it."""
        infos = self.feed.step(self.steps, self._learn)
        self._stride = len(infos)
        self.steps += self._stride
        games = self.journal.note_games(self.steps, infos)
        self.roster.follow(self.feed.seats, self.steps, infos)
        if self.league and self.league.follow(self.steps, infos):
            self._check_finite()
            members = self.league.take_snapshot()
            self.journal.note_event(self.steps, "snapshot", {"league": members})
        for game in games:
            _tell(self.callbacks.on_game, game)

    def _do_chores(self) -> None:
        config = self.config
        self._desk.serve()
        if self._due(config.log_every_steps):
            self._log()
        if self.examiner.due(self.steps):
            self._evaluate()
        if self._due(every := config.milestone_every_steps):
            path = self.run.checkpoint_path(milestone_name(self.steps // every * every))
            save_checkpoint(path, self._agent())
        if self._due(config.checkpoint_every_steps):
            self._checkpoint()

    def _learn(self, coming_steps: int) -> None:
        """The updates and syncs that fall on the steps about to be stored."""
        settings, workers = self.config.learner, self.config.workers
        warmup = max(settings.warmup_steps, workers * settings.n_step)
        first = max(self.steps - warmup, self._memory_since_step) + 1
        for step in range(first, self.steps + coming_steps - warmup + 1):
            if step == first and not (self.learner.updates or self.config.init_from):
                self.learner.calibrate(self.memory.observations(_CALIBRATION_SAMPLES))
            if step % settings.train_every_steps == 0:
                self.learner.learn(self.memory)
            if step % settings.target_sync_steps == 0:
                self.learner.sync_target()

    def _due(self, every_steps: int) -> bool:
        """Whether the last step of the workers reached or passed a multiple."""
        return every_steps > 0 and self.steps % every_steps < self._stride

    def _stop(self) -> str | None:
        config, journal = self.config, self.journal
        if self._signals:
            return self._signals[0].name
        if self._satisfied:
            return "stop_when"
        if config.steps and self.steps >= config.steps:
            return "steps"
        if config.minutes and journal.seconds >= 60 * config.minutes:
            return "minutes"
        if config.target_return is not None and journal.games >= config.recent_games:
            return "target_return" if (journal.mean_return or 0) >= config.target_return else None
        return None

    def _pin(self, worker: Any, state: State | None, now: bool) -> dict[str, Any]:
        seats = self.feed.seats
        worker = checked_index(worker, self.config.workers, "worker")
        if state is None:
            self.roster.pins.pop(worker, None)
        else:
            self.roster.pins[worker] = state = seats.load_states([state])[0]
            self.journal.keep_state(state)
        self.roster.deal(seats, worker, self.steps, now)
        answer = {"worker": worker, "state": seats.lanes[worker].next_state.name, "now": now}
        self.journal.note_event(self.steps, "pin" if state else "release", answer)
        return answer | {"step": self.steps, "pinned": state is not None}

    def _log(self) -> None:
        row = self.journal.snapshot(self.steps) | self.learner.take_statistics()
        if not math.isfinite(row.get("loss", 0)):
            raise self._diverged()
        chances = random_action_chances(self.steps, self.config.learner, self.config.workers)
        row["epsilon"] = statistics.mean(chances)
        row |= {"updates": self.learner.updates, "syncs": self.learner.syncs}
        row |= {name: round(value, 3) for name, value in self.feed.take_metrics().items()}
        self.journal.write_metrics(row)
        self._logged_step = self.steps
        row |= {
            "playing": [lane.state.name for lane in self.feed.seats.lanes],
            "pinned": sorted(self.roster.pins),
            "states": dict(self.journal.tally.figures),
        }
        _tell(self.callbacks.on_progress, row)
        self._satisfied = bool(_tell(self.callbacks.stop_when, row))

    def _diverged(self) -> RetrorigError:
        return RetrorigError(
            f"The loss is not finite at step {self.steps:,}. The checkpoints are from before "
            "that. Lower learning_rate, or look for rewards or observations that are not finite."
        )

    def _evaluate(self) -> None:
        def between_steps() -> None:
            self._desk.serve()
            if self._signals:
                raise _StopRequestedError

        with suppress(_StopRequestedError):
            started = time.monotonic()
            summary = self.examiner.evaluate(self.steps, between_steps)
            self.journal.note_evaluation(self.steps, summary, time.monotonic() - started)
            score = [1, summary["win_rate"] or 0, summary["mean_return"]]
            self.saves.keep_if_best(self._agent(), score)
            _tell(self.callbacks.on_evaluation, {"step": self.steps} | summary)

    def _check_finite(self) -> None:
        if not self.learner.finite:
            raise self._diverged()

    def _agent(self) -> dict[str, Any]:
        """What every checkpoint holds."""
        self._check_finite()
        return self.outline | {"steps": self.steps, "learner": self.learner.state_dict()}

    def _checkpoint(self) -> None:
        agent, recent = self._agent(), self.journal.mean_return
        parts = ("roster", "examiner", "journal")
        rest = {name: getattr(self, name).state_dict() for name in parts} | self.feed.state_dict()
        rest["memory_since_step"] = self._memory_since_step
        rest["league"] = self.league and self.league.state_dict()
        snapshots = self.league.snapshots_in_use if self.league else []
        self.saves.rotate(agent | rest, self.config.save_memory, snapshots)
        self.saves.keep_if_best(agent, [0] if recent is None else [0, recent])
        self._saved_step = self.steps

    def resume(self, tree: dict[str, Any], states: dict[str, State]) -> None:
        self.steps = self._saved_step = tree["steps"]
        self._memory_since_step = tree["memory_since_step"]
        for name in ("learner", "examiner", "journal"):
            getattr(self, name).load_state_dict(tree[name])
        self.roster.load_state_dict(tree["roster"], states)
        if self.league:
            self.league.load_state_dict(tree["league"])
        remembers = self.saves.restore(tree)
        if not remembers:
            self._memory_since_step = self.steps
        if strayed := self.feed.resume(tree, states, remembers):
            warnings.warn(
                f"The games of workers {strayed} did not play the same way again, so they start "
                "new ones. From here the run differs from one that was never stopped.",
                stacklevel=1,
            )
        self.journal.note_event(self.steps, "resume", {"with_memory": remembers})
