"""The memory that a learner's settings need."""

import numpy as np

from retrorig.config.learner import LearnerConfig
from retrorig.memory.base import SlotMemory
from retrorig.memory.frames import FrameStore
from retrorig.memory.sequences import SequenceMemory
from retrorig.memory.transitions import EpisodeMemory, TransitionMemory
from retrorig.records import Shapes


def make_memory(
    shapes: Shapes, stack_frames: int, workers: int, config: LearnerConfig, rng: np.random.Generator
) -> SlotMemory:
    """`shapes` are those of one frame."""
    stored = config.recurrent and config.stored_states
    state_bytes = stored * 8 * config.lstm_units // config.sequence_steps
    store = FrameStore(shapes, stack_frames, workers, config.memory_steps, state_bytes)
    if config.recurrent:
        return SequenceMemory(store, config, rng)
    return (EpisodeMemory if config.backward_update else TransitionMemory)(store, config, rng)
