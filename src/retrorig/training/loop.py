"""The training loop."""

import math
import statistics
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from retrorig.agents.policy import random_action_chances
from retrorig.config.run import Config
from retrorig.errors import RetrorigError, WorkerError, checked_index
from retrorig.games.states import State
from retrorig.pool.master import WorkerPool
from retrorig.records import Learner, Memory
from retrorig.runs import Run, milestone_name
from retrorig.training.assignments import Desk
from retrorig.training.checkpoint import save_checkpoint
from retrorig.training.collect import Collector
from retrorig.training.examiner import Examiner
from retrorig.training.interrupts import stop_requests
from retrorig.training.journal import Journal
from retrorig.training.roster import Roster
from retrorig.training.saves import Saves

Progress = Callable[[dict[str, Any]], None]
_CALIBRATION_SAMPLES = 256


class _StopRequestedError(Exception):
    pass


@dataclass
class Trainer:
    config: Config
    run: Run
    pool: WorkerPool
    collector: Collector
    memory: Memory
    learner: Learner
    roster: Roster
    examiner: Examiner
    journal: Journal
    saves: Saves
    steps: int = field(default=0, init=False)
    _memory_since_step: int = field(default=0, init=False)
    _saved_step: int = field(default=0, init=False)

    def start(self) -> None:
        self.memory.start(self.collector.percept.obs)
        for worker in range(self.config.workers):
            self.roster.deal(self.pool, worker, self.steps)

    def train(self, on_progress: Progress) -> str:
        """Train until a stop, and name it: steps, minutes, target_return, SIGINT or SIGTERM."""
        self._desk, first_step = Desk(self.run, self._pin), self.steps
        self.pool.take_cpu_seconds()  # Starting is not emulating.
        with stop_requests(self.pool.hurry) as self._signals:
            try:
                while not (stop := self._stop()):
                    self.step()
                    self._do_chores(on_progress)
            except WorkerError as error:
                self.journal.note_event(self.steps, "gave up", {"incident": str(error)})
                self._checkpoint()
                raise WorkerError(f"{error}\nThe run is saved at step {self.steps:,}.") from None
            if self.steps > first_step and not self._due(self.config.log_every_steps):
                on_progress(self._log())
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
        """One step of the pool, with the learning that falls on it."""
        config = self.config
        epsilon = random_action_chances(self.steps, config.learner, config.workers)
        actions, step = self.collector.collect(epsilon, meanwhile=self._learn)
        self.memory.add(actions, step, self.collector.carry)
        self.steps += config.workers
        self.journal.note_games(self.steps, step)
        self.roster.follow(self.pool, self.steps, step)

    def _do_chores(self, on_progress: Progress) -> None:
        config = self.config
        self._desk.serve()
        if self._due(config.log_every_steps):
            on_progress(self._log())
        if self.examiner.due(self.steps):
            self._evaluate()
        if self._due(every := config.milestone_every_steps):
            path = self.run.checkpoint_path(milestone_name(self.steps // every * every))
            save_checkpoint(path, self._agent())
        if self._due(config.checkpoint_every_steps):
            self._checkpoint()

    def _learn(self) -> None:
        """The updates and syncs that fall on the steps now being emulated."""
        settings, workers = self.config.learner, self.config.workers
        warmup = max(settings.warmup_steps, workers * settings.n_step)
        first = max(self.steps - warmup, self._memory_since_step) + 1
        for step in range(first, self.steps + workers - warmup + 1):
            if step == first and not (self.learner.updates or self.config.init_from):
                self.learner.calibrate(self.memory.observations(_CALIBRATION_SAMPLES))
            if step % settings.train_every_steps == 0:
                self.learner.learn(self.memory)
            if step % settings.target_sync_steps == 0:
                self.learner.sync_target()

    def _due(self, every_steps: int) -> bool:
        """Whether the last pool step reached or passed a multiple."""
        return every_steps > 0 and self.steps > 0 and self.steps % every_steps < self.config.workers

    def _stop(self) -> str | None:
        config, journal = self.config, self.journal
        if self._signals:
            return self._signals[0].name
        if config.steps and self.steps >= config.steps:
            return "steps"
        if config.minutes and journal.seconds >= 60 * config.minutes:
            return "minutes"
        if config.target_return is not None and journal.games >= config.recent_games:
            return "target_return" if (journal.mean_return or 0) >= config.target_return else None
        return None

    def _pin(self, worker: Any, state: State | None, now: bool) -> dict[str, Any]:
        worker = checked_index(worker, self.pool.workers, "worker")
        if state is None:
            self.roster.pins.pop(worker, None)
        else:
            self.roster.pins[worker] = state = self.pool.load_states([state])[0]
            self.journal.keep_state(state)
        self.roster.deal(self.pool, worker, self.steps, now)
        answer = {"worker": worker, "state": self.pool.lanes[worker].next_state.name, "now": now}
        self.journal.note_event(self.steps, "pin" if state else "release", answer)
        return answer | {"step": self.steps, "pinned": state is not None}

    def _log(self) -> dict[str, Any]:
        row = self.journal.snapshot(self.steps) | self.learner.take_statistics()
        if not math.isfinite(row.get("loss", 0)):
            raise self._diverged()
        chances = random_action_chances(self.steps, self.config.learner, self.config.workers)
        row["epsilon"] = statistics.mean(chances)
        row |= {"updates": self.learner.updates, "syncs": self.learner.syncs}
        spent = self.collector.stopwatch.take() | {"emulating": self.pool.take_cpu_seconds()}
        row |= {f"seconds_{job}": round(seconds, 3) for job, seconds in spent.items()}
        self.journal.write_metrics(row)
        return row | {
            "playing": [lane.state.name for lane in self.pool.lanes],
            "pinned": sorted(self.roster.pins),
            "states": dict(self.journal.tally.figures),
        }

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

    def _agent(self) -> dict[str, Any]:
        """What every checkpoint holds."""
        if not self.learner.finite:
            raise self._diverged()
        network = {"shapes": self.pool.shapes, "actions": len(self.pool.action_names)}
        return network | {"steps": self.steps, "learner": self.learner.state_dict()}

    def _checkpoint(self) -> None:
        agent, recent = self._agent(), self.journal.mean_return
        parts = ("pool", "collector", "roster", "examiner", "journal")
        rest = {name: getattr(self, name).state_dict() for name in parts}
        rest["memory_since_step"] = self._memory_since_step
        self.saves.rotate(agent | rest, self.config.save_memory)
        self.saves.keep_if_best(agent, [0] if recent is None else [0, recent])
        self._saved_step = self.steps

    def resume(self, tree: dict[str, Any], states: dict[str, State]) -> None:
        self.steps = self._saved_step = tree["steps"]
        self._memory_since_step = tree["memory_since_step"]
        for name in ("learner", "collector", "examiner", "journal"):
            getattr(self, name).load_state_dict(tree[name])
        self.roster.load_state_dict(tree["roster"], states)
        remembers = self.saves.restore(tree)
        strayed = self.pool.load_state_dict(tree["pool"], states)
        if not remembers:
            self._memory_since_step, strayed = self.steps, list(range(self.pool.workers))
        elif strayed:
            warnings.warn(
                f"The games of workers {strayed} did not play the same way again, so they start "
                "new ones. From here the run differs from one that was never stopped.",
                stacklevel=1,
            )
        for worker in strayed:
            self.collector.restart(worker, self.pool.lanes[worker].next_state)
        if remembers:
            self.memory.abandon(strayed, self.collector.percept.obs)
        else:
            self.memory.start(self.collector.percept.obs)
        self.journal.note_event(self.steps, "resume", {"with_memory": remembers})
