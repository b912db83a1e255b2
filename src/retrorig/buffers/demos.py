"""Recorded steps to learn from, with what each one led to."""

from collections.abc import Sequence

import numpy as np

from retrorig.buffers.build import make_buffer
from retrorig.config.learner import LearnerConfig
from retrorig.observations import Shapes
from retrorig.records import Demo, Experience, PolicyState


class DemoBuffer:
    """A demo buffer holds every step, and draws evenly. Its burn-ins start from zero."""

    def __init__(
        self,
        demos: Sequence[Demo],
        shapes: Shapes,
        frame_stack: int,
        config: LearnerConfig,
        rng: np.random.Generator,
        padding: str = "repeat",
    ) -> None:
        drqn = config.drqn
        spare = drqn.sequence_steps + drqn.burn_in_steps + config.n_step + frame_stack + 3
        ends = (step.terminated | step.truncated for demo in demos for _, step in demo.steps)
        size = sum(1 + bool(ended) for ended in ends) + len(demos) + 3 * spare
        sized = config.model_copy(update={"buffer_size": size})
        self.buffer = buffer = make_buffer(shapes, frame_stack, 1, sized, rng, padding)
        self.paces = np.zeros(size)
        """It holds, by a batch's `item`, each demo's mean reward, or -inf for a lost match."""
        for demo in demos:
            buffer.begin([0], demo.first)
            pace = -np.inf if demo.lost else np.mean([step.reward for _, step in demo.steps])
            self.paces[buffer.store.newest[0] :] = pace
            for action, step in demo.steps:
                buffer.add(Experience(np.arange(1), np.array([action]), step, PolicyState()))
        for _ in range(spare):  # A step can be drawn only once others follow it.
            buffer.begin([0], demos[0].first)
        self.values = buffer.store.values_to_go(config.gamma)
        """It holds, by a batch's `item`, the discounted return that followed each step."""
