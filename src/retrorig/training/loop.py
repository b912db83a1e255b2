"""The training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from retrorig.agents.policy import epsilon_at
from retrorig.config.run import Config
from retrorig.errors import RetrorigError
from retrorig.records import Learner, Memory
from retrorig.runs import Run, milestone_name
from retrorig.training.checkpoint import save_checkpoint
from retrorig.training.collect import Collector
from retrorig.training.interrupts import stop_requests
from retrorig.training.journal import Journal

Progress = Callable[[dict[str, Any]], None]
_CALIBRATION_SAMPLES = 256


@dataclass
class Trainer:
    config: Config
    run: Run
    collector: Collector
    memory: Memory
    learner: Learner
    journal: Journal
    description: dict[str, Any]
    """Of the network, for checkpoints."""
    on_progress: Progress
    steps: int = field(default=0, init=False)
    best_score: float = field(default=-math.inf, init=False)

    def train(self) -> str:
        """Train until a stop, and name it: steps, minutes, target_return, SIGINT or SIGTERM."""
        config = self.config
        self.memory.start(self.collector.percept.obs)
        with stop_requests() as signals:
            while not (stop := signals[0].name if signals else self._stop()):
                epsilon = epsilon_at(self.steps, config.learner)
                actions, step = self.collector.collect(epsilon, meanwhile=self._learn)
                self.memory.add(actions, step)
                self.steps += config.workers
                self.journal.note_games(self.steps, step)
                if self._due(config.log_every_steps):
                    self._log()
                if self._due(config.checkpoint_every_steps):
                    self._checkpoint()
                if self._due(every := config.milestone_every_steps):
                    self._save(milestone_name(self.steps // every * every))
            if not self._due(config.log_every_steps):
                self._log()
            self._checkpoint()
        return stop

    def _learn(self) -> None:
        """The updates and syncs that fall on the steps now being emulated."""
        settings, workers = self.config.learner, self.config.workers
        warmup = max(settings.warmup_steps, workers * settings.n_step)
        for step in range(max(self.steps - warmup, 0) + 1, self.steps + workers - warmup + 1):
            if step == 1:
                self.learner.calibrate(self.memory.sample(_CALIBRATION_SAMPLES))
            if step % settings.train_every_steps == 0:
                self.learner.update(self.memory.sample(settings.batch_size))
            if step % settings.target_sync_steps == 0:
                self.learner.sync_target()

    def _due(self, every_steps: int) -> bool:
        """Whether the last pool step reached or passed a multiple."""
        return every_steps > 0 and self.steps > 0 and self.steps % every_steps < self.config.workers

    def _stop(self) -> str | None:
        config, journal = self.config, self.journal
        if config.steps and self.steps >= config.steps:
            return "steps"
        if config.minutes and journal.seconds >= 60 * config.minutes:
            return "minutes"
        if config.target_return is not None and journal.games >= config.recent_games:
            return "target_return" if (journal.mean_return or 0) >= config.target_return else None
        return None

    def _log(self) -> None:
        row = self.journal.snapshot(self.steps) | self.learner.take_statistics()
        if not math.isfinite(row.get("loss", 0)):
            raise RetrorigError(
                f"The loss is {row['loss']} at step {self.steps:,}. Lower learning_rate, or "
                "look for rewards or observations that are not finite."
            )
        row["epsilon"] = epsilon_at(self.steps, self.config.learner)
        row |= {"updates": self.learner.updates, "syncs": self.learner.syncs}
        self.journal.write_metrics(row)
        self.on_progress(row)

    def _checkpoint(self) -> None:
        self._save("latest")
        score = self.journal.mean_return
        if score is None or score >= self.best_score:
            self.best_score = -math.inf if score is None else score
            self._save("best")

    def _save(self, name: str) -> None:
        tree = self.description | {"steps": self.steps, "learner": self.learner.state_dict()}
        save_checkpoint(self.run.checkpoint_path(name), tree)
