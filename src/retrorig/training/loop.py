"""The training loop."""

import math
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from retrorig.agents.policy import random_action_chances
from retrorig.config.run import Config
from retrorig.errors import RetrorigError, checked_index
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
    steps: int = field(default=0, init=False)
    best_score: list[float] = field(default_factory=list, init=False)

    def train(self, on_progress: Progress) -> str:
        """Train until a stop, and name it: steps, minutes, target_return, SIGINT or SIGTERM."""
        config, self._desk = self.config, Desk(self.run, self._pin)
        self.memory.start(self.collector.percept.obs)
        for worker in range(config.workers):
            self.roster.deal(self.pool, worker, self.steps)
        with stop_requests() as self._signals:
            while not (stop := self._stop()):
                epsilon = random_action_chances(self.steps, config.learner, config.workers)
                actions, step = self.collector.collect(epsilon, meanwhile=self._learn)
                self.memory.add(actions, step, self.collector.carry)
                self.steps += config.workers
                self.journal.note_games(self.steps, step)
                self.roster.follow(self.pool, self.steps, step)
                self._desk.serve()
                if self._due(config.log_every_steps):
                    on_progress(self._log())
                if self.examiner.due(self.steps):
                    self._evaluate()
                if self._due(config.checkpoint_every_steps):
                    self._checkpoint()
                if self._due(every := config.milestone_every_steps):
                    self._save(milestone_name(self.steps // every * every))
            if not self._due(config.log_every_steps):
                on_progress(self._log())
            self._checkpoint()
            if self.examiner.last_step not in (None, self.steps) and not self._signals:
                self._evaluate()
        return stop

    def _learn(self) -> None:
        """The updates and syncs that fall on the steps now being emulated."""
        settings, workers = self.config.learner, self.config.workers
        warmup = max(settings.warmup_steps, workers * settings.n_step)
        for step in range(max(self.steps - warmup, 0) + 1, self.steps + workers - warmup + 1):
            if step == 1 and not self.config.init_from:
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
        answer = {"worker": worker, "state": self.pool.next_states[worker].name, "now": now}
        self.journal.note_event(self.steps, "pin" if state else "release", answer)
        return answer | {"step": self.steps, "pinned": state is not None}

    def _log(self) -> dict[str, Any]:
        row = self.journal.snapshot(self.steps) | self.learner.take_statistics()
        if not math.isfinite(row.get("loss", 0)):
            raise RetrorigError(
                f"The loss is {row['loss']} at step {self.steps:,}. Lower learning_rate, or "
                "look for rewards or observations that are not finite."
            )
        chances = random_action_chances(self.steps, self.config.learner, self.config.workers)
        row["epsilon"] = statistics.mean(chances)
        row |= {"updates": self.learner.updates, "syncs": self.learner.syncs}
        self.journal.write_metrics(row)
        return row | {
            "playing": self.pool.playing,
            "pinned": sorted(self.roster.pins),
            "states": dict(self.journal.tally.figures),
        }

    def _evaluate(self) -> None:
        def between_steps() -> None:
            self._desk.serve()
            if self._signals:
                raise _StopRequestedError

        with suppress(_StopRequestedError):
            started = time.monotonic()
            summary = self.examiner.evaluate(self.steps, between_steps)
            self.journal.note_evaluation(self.steps, summary, time.monotonic() - started)
            self._keep_if_best([1, summary["win_rate"] or 0, summary["mean_return"]])

    def _checkpoint(self) -> None:
        self._save("latest")
        recent = self.journal.mean_return
        self._keep_if_best([0] if recent is None else [0, recent])

    def _keep_if_best(self, score: list[float]) -> None:
        """A score starts with 1 if it comes from an evaluation, which outranks training's own."""
        if score >= self.best_score:
            self.best_score = score
            self._save("best")

    def _save(self, name: str) -> None:
        network = {"shapes": self.pool.shapes, "actions": len(self.pool.action_names)}
        tree = network | {"steps": self.steps, "learner": self.learner.state_dict()}
        save_checkpoint(self.run.checkpoint_path(name), tree)
