"""The replay buffer that a learner's settings need."""

from collections.abc import Sequence

import numpy as np

from retrorig.buffers.base import ReplayBuffer
from retrorig.buffers.frames import FrameStore
from retrorig.buffers.sequences import SequenceBuffer
from retrorig.buffers.transitions import EpisodeBuffer, TransitionBuffer
from retrorig.config.learner import LearnerConfig
from retrorig.observations import Shapes
from retrorig.records import Demo, Experience, PolicyState


def make_buffer(
    shapes: Shapes, frame_stack: int, workers: int, config: LearnerConfig, rng: np.random.Generator
) -> ReplayBuffer:
    """`shapes` are those of one frame."""
    stored = config.recurrent and config.drqn.stored_states
    state_bytes = stored * 8 * config.drqn.lstm_units // config.drqn.sequence_stride
    store = FrameStore(shapes, frame_stack, workers, config.buffer_size, state_bytes)
    if config.recurrent:
        return SequenceBuffer(store, config, rng)
    return (EpisodeBuffer if config.backward_update else TransitionBuffer)(store, config, rng)


def demo_buffer(
    demos: Sequence[Demo],
    shapes: Shapes,
    frame_stack: int,
    config: LearnerConfig,
    rng: np.random.Generator,
) -> ReplayBuffer:
    """It holds them all, and draws evenly. With no hidden states, a burn-in starts at zero."""
    spare = config.drqn.sequence_steps + config.drqn.burn_in_steps + config.n_step + frame_stack + 3
    ends = (step.terminated | step.truncated for demo in demos for _, step in demo.steps)
    size = sum(1 + bool(ended) for ended in ends) + len(demos) + 3 * spare
    buffer = make_buffer(
        shapes, frame_stack, 1, config.model_copy(update={"buffer_size": size}), rng
    )
    for demo in demos:
        buffer.begin([0], demo.first)
        for action, step in demo.steps:
            buffer.add(Experience(np.arange(1), np.array([action]), step, PolicyState()))
    for _ in range(spare):  # A step can be drawn only once others follow it.
        buffer.begin([0], demos[0].first)
    return buffer
