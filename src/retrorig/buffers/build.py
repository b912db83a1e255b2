"""The replay buffer that a learner's settings need."""

import numpy as np

from retrorig.buffers.base import ReplayBuffer
from retrorig.buffers.frames import FrameStore
from retrorig.buffers.sequences import SequenceBuffer
from retrorig.buffers.transitions import EpisodeBuffer, TransitionBuffer
from retrorig.config.learner import LearnerConfig
from retrorig.observations import Shapes


def make_buffer(
    shapes: Shapes,
    frame_stack: int,
    workers: int,
    config: LearnerConfig,
    rng: np.random.Generator,
    padding: str = "repeat",
) -> ReplayBuffer:
    """Return an empty buffer. `shapes` are those of one frame."""
    stored = config.recurrent and config.drqn.stored_states
    state_bytes = stored * 8 * config.drqn.lstm_units // config.drqn.sequence_stride
    store = FrameStore(shapes, frame_stack, workers, config.buffer_size, state_bytes, padding)
    if config.recurrent:
        return SequenceBuffer(store, config, rng)
    return (EpisodeBuffer if config.backward_update else TransitionBuffer)(store, config, rng)
