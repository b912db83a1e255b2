"""DQN as an agent: what it stores, and when it updates."""

import math
import statistics
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from retrorig.agents.agent import Agent, diverged
from retrorig.agents.bins import BinWatch
from retrorig.agents.dqn.explorer import QExplorer
from retrorig.agents.dqn.learner import QLearner
from retrorig.agents.policy import QPolicy
from retrorig.buffers.base import ReplayBuffer
from retrorig.buffers.build import make_buffer
from retrorig.buffers.demos import DemoBuffer
from retrorig.config.run import Config
from retrorig.errors import RetrorigError
from retrorig.observations import LABELS, Parts, Shapes
from retrorig.records import Demo, Experience, Progress

_CALIBRATION_SAMPLES = 256


class QAgent(Agent):
    policy: QExplorer
    buffer: ReplayBuffer

    def __init__(
        self,
        policy: QExplorer,
        config: Config,
        frame_shapes: Shapes,
        rng: np.random.Generator,
        demos: Sequence[Demo] = (),
    ) -> None:
        self._settings = settings = config.learner
        self._warmup_steps = max(settings.learning_starts, config.workers * settings.n_step)
        self._calibrates = not config.init_from
        self._buffer_since_step = 0
        self._bin_watch = BinWatch(settings, config.workers) if settings.value_bins else None
        self._may_clamp = False
        stack = config.env.frame_stack
        padding = config.env.stack_padding
        self.buffer = make_buffer(frame_shapes, stack, config.workers, settings, rng, padding)
        self._demos = None
        if demos and settings.demo_share:
            self._demos = DemoBuffer(demos, frame_shapes, stack, settings, rng, padding)
        labels = frame_shapes.get(LABELS, (0,))[0] * stack
        self.learner = QLearner(policy.network, labels, self._demos)
        self.policy = policy
        self.eval_policy = QPolicy(self.learner.averaged)

    @property
    def steps(self) -> int:
        return self.policy.progress.steps

    @property
    def updates(self) -> int:
        return self.learner.updates

    def pretrain(self) -> Iterator[None]:
        """Learn from the demos alone."""
        settings = self._settings
        every = max(1, settings.target_update_interval // settings.train_freq)
        while self._demos and not self.steps and self.updates < settings.demo_updates:
            self._calibrate_once(self._demos.buffer)
            self.learner.learn_from_demos()
            if self.updates % every == 0:
                self.learner.sync_target()
            yield

    def begin(self, workers: Sequence[int], obs: Parts) -> None:
        self.buffer.begin(workers, obs)

    def observe(self, experience: Experience) -> None:
        if self._bin_watch and self._bin_watch.overflows(experience):
            self._report_overflow(self._bin_watch.limit)
        self.buffer.add(experience)
        rewards = self.policy.progress.rewards_seen + int(np.count_nonzero(experience.step.reward))
        self.policy.progress = Progress(self.steps + len(experience.workers), rewards)

    def _report_overflow(self, limit: int) -> None:
        complaint = (
            f"value_bins holds values from -{limit:,} to {limit:,}, and this game has paid more. "
            "Train a new run with value_bins = 0, or with smaller or clipped rewards."
        )
        if not self._may_clamp:
            raise RetrorigError(complaint)
        warnings.warn(complaint, stacklevel=1)

    def update(self, coming_steps: int) -> None:
        past_warmup = self.steps - self._warmup_steps
        first = max(past_warmup, self._buffer_since_step) + 1
        for step in range(first, past_warmup + coming_steps + 1):
            if step == first:
                self._calibrate_once(self.buffer)
            if step % self._settings.train_freq == 0:
                self.learner.learn(self.buffer)
            if step % self._settings.target_update_interval == 0:
                self.learner.sync_target()

    def _calibrate_once(self, buffer: ReplayBuffer) -> None:
        if self._calibrates and not self.updates:
            self.learner.calibrate(buffer.observations(_CALIBRATION_SAMPLES))

    def take_metrics(self) -> dict[str, float]:
        metrics = self.learner.take_statistics()
        if not (math.isfinite(metrics.get("loss", 0)) and self.learner.finite):
            raise diverged(self.steps)
        metrics["epsilon"] = 1.0 if self.policy.searching else statistics.mean(self.policy.epsilons)
        return metrics | {"updates": self.updates, "syncs": self.learner.syncs}

    def state_dict(self, to_resume: bool = False) -> dict[str, Any]:
        if not self.learner.finite:
            raise diverged(self.steps)
        return {
            "rewards_seen": self.policy.progress.rewards_seen,
            "learner": self.learner.state_dict(),
            "buffer_since_step": self._buffer_since_step,
            "may_clamp": self._may_clamp,
            "under_way": self.learner.under_way(self.buffer) if to_resume else None,
        }

    def load_state_dict(self, state: dict[str, Any], lost_buffer: bool) -> None:
        """Go on from a checkpoint. Without its buffer, the agent warms up again."""
        self.policy.progress = Progress(state["steps"], state["rewards_seen"])
        self._buffer_since_step = state["steps" if lost_buffer else "buffer_since_step"]
        self._may_clamp = state["may_clamp"]
        self.learner.load_state_dict(state["learner"], state["under_way"])
