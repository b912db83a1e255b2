"""An agent that learns from a replay buffer: what it stores, and when it updates."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from retrorig.agents.dqn import QLearner
from retrorig.agents.exploration import is_searching, worker_epsilons
from retrorig.agents.networks import QNetwork
from retrorig.agents.noise import make_explorer
from retrorig.agents.policy import QPolicy
from retrorig.buffers.build import demo_buffer, make_buffer
from retrorig.config.run import Config
from retrorig.errors import RetrorigError
from retrorig.observations import LABELS, Parts, Shapes
from retrorig.records import Demo, Experience

LEARNERS = {"dqn": QLearner, "drqn": QLearner, "ensemble": QLearner, "nature-dqn": QLearner}
"""By the `algo` setting."""
_CALIBRATION_SAMPLES = 256


class Agent:
    def __init__(
        self,
        config: Config,
        network: QNetwork,
        frame_shapes: Shapes,
        sampling: np.random.Generator,
        exploring: np.random.Generator,
        demos: Sequence[Demo] = (),
    ) -> None:
        self._settings, self._workers = config.learner, config.workers
        self._calibrates = not config.init_from
        self.buffer = make_buffer(
            frame_shapes, config.env.frame_stack, config.workers, config.learner, sampling
        )
        labels = frame_shapes.get(LABELS, (0,))[0] * config.env.frame_stack
        self.learner = LEARNERS[config.learner.algo](network, labels)
        if demos and config.learner.demo_share:
            stack = config.env.frame_stack
            self.learner.demos = demo_buffer(demos, frame_shapes, stack, config.learner, sampling)
        self.policy = make_explorer(network, config.workers, exploring)
        self.eval_policy = QPolicy(self.learner.averaged)
        self.steps = self._buffer_since_step = self._rewards_seen = 0

    @property
    def searching(self) -> bool:
        return is_searching(self.steps, self._rewards_seen, self._settings)

    @property
    def epsilons(self) -> list[float]:
        return worker_epsilons(self.steps, self._settings, self._workers)

    def begin(self, workers: Sequence[int], obs: Parts) -> None:
        """These workers begin new episodes, which no step led to."""
        self.buffer.begin(workers, obs)

    def observe(self, experience: Experience) -> None:
        self.buffer.add(experience)
        self.steps += len(experience.workers)
        self._rewards_seen += int(np.count_nonzero(experience.step.reward))

    def study(self) -> Iterator[None]:
        """Learn from the demos before any play. It yields after each update."""
        settings, learner = self._settings, self.learner
        every = max(1, settings.target_update_interval // settings.train_freq)
        while learner.demos and not self.steps and learner.updates < settings.demo_updates:
            if self._calibrates and not learner.updates:
                learner.calibrate(learner.demos.observations(_CALIBRATION_SAMPLES))
            learner.learn_from_demos()
            if learner.updates % every == 0:
                learner.sync_target()
            yield

    def update(self, coming_steps: int) -> None:
        """The learning that falls on the steps about to be observed."""
        settings, learner = self._settings, self.learner
        warmup = max(settings.learning_starts, self._workers * settings.n_step)
        first = max(self.steps - warmup, self._buffer_since_step) + 1
        for step in range(first, self.steps + coming_steps - warmup + 1):
            if step == first and self._calibrates and not learner.updates:
                learner.calibrate(self.buffer.observations(_CALIBRATION_SAMPLES))
            if step % settings.train_freq == 0:
                learner.learn(self.buffer)
            if step % settings.target_update_interval == 0:
                learner.sync_target()

    def take_metrics(self) -> dict[str, float]:
        """Since the last call."""
        metrics = self.learner.take_statistics()
        self.check_finite(metrics.get("loss", 0))
        metrics["epsilon"] = 1.0 if self.searching else statistics.mean(self.epsilons)
        return metrics | {"updates": self.learner.updates, "syncs": self.learner.syncs}

    def check_finite(self, loss: float = 0) -> None:
        if not (math.isfinite(loss) and self.learner.finite):
            raise RetrorigError(
                f"The loss is not finite at step {self.steps:,}. The checkpoints are older. "
                "Lower learning_rate, or look for rewards or observations that are not finite."
            )

    def state_dict(self, to_resume: bool = False) -> dict[str, Any]:
        """What every checkpoint holds, and `to_resume` the work under way; but not the buffer."""
        self.check_finite()
        network = self.learner.network
        return {
            "shapes": network.shapes,
            "actions": network.actions,
            "steps": self.steps,
            "rewards_seen": self._rewards_seen,
            "learner": self.learner.state_dict(),
            "buffer_since_step": self._buffer_since_step,
            "under_way": self.learner.under_way(self.buffer) if to_resume else None,
        }

    def load_state_dict(self, state: dict[str, Any], with_buffer: bool) -> None:
        """Without its buffer, the agent warms up again."""
        self.steps, self._rewards_seen = state["steps"], state["rewards_seen"]
        self._buffer_since_step = state["buffer_since_step" if with_buffer else "steps"]
        self.learner.load_state_dict(state["learner"], state["under_way"])
