"""A copy of the replay buffer's frames on a GPU, so that each frame crosses to it only once."""

from typing import Self

import numpy as np
import torch

from retrorig.agents.devices import Tensors, free_bytes, mapped, moved_whole
from retrorig.agents.dqn.batch import TensorBatch
from retrorig.buffers.frames import FrameStore
from retrorig.observations import Parts

_MOST_COPIED_BYTES = 2**26  # At once. Pinned memory is not given back.


class DeviceFrames:
    """The store keeps its own frames too, and checkpoints are made from those."""

    def __init__(self, store: FrameStore, device: torch.device) -> None:
        self.store = store
        self._device = device
        self._host = {
            name: frames.reshape(-1, *frames.shape[2:]) for name, frames in store.frames.items()
        }
        # One more slot stays blank, for stacks that are padded with zeros.
        self._frames = {
            name: torch.as_tensor(frames).new_zeros(
                (len(frames) + 1, *frames.shape[1:]), device=device
            )
            for name, frames in self._host.items()
        }
        self._newest_copied = np.full(store.workers, -1)

    @classmethod
    def if_they_fit(cls, store: FrameStore, device: torch.device) -> Self | None:
        """Return a copy, if it leaves half of the device's free memory for learning."""
        needed = sum(frames.nbytes for frames in store.frames.values())
        return cls(store, device) if 2 * needed <= free_bytes(device) else None

    def slots(self, times: np.ndarray, workers: np.ndarray) -> Parts:
        """Return what stands in a batch for these observations, until `complete` replaces it."""
        return dict.fromkeys(self._frames, self.store.stack_slots(times, workers))

    def complete(self, batch: TensorBatch) -> TensorBatch:
        """Move a batch of arrays, with the frames that are new, in one copy. Gather its stacks."""
        slots = self._take_new_slots()
        most = max(1, _MOST_COPIED_BYTES // sum(one[0].nbytes for one in self._host.values()))
        while len(slots) > most:  # The warm-up has just ended, or the run has been resumed.
            self._send(slots[:most], None)
            slots = slots[most:]
        return mapped(self._send(slots, batch), dict, self._stacks)

    def _take_new_slots(self) -> np.ndarray:
        store = self.store
        counts = np.minimum(store.newest - self._newest_copied, store.length)
        self._newest_copied = store.newest.copy()
        back, workers = np.nonzero(np.arange(counts.max())[:, None] < counts)
        return store.index(store.newest[workers] - back, workers)

    def _send(self, slots: np.ndarray, batch: TensorBatch | None) -> TensorBatch:
        frames = {name: host[slots] for name, host in self._host.items()}
        there, arrived, moved_batch = moved_whole((slots, frames, batch), self._device)
        for name, own in self._frames.items():
            own.index_copy_(0, there, arrived[name])
        return moved_batch

    def _stacks(self, slots: Tensors) -> Tensors:
        return {
            name: self._frames[name][stack].flatten(stack.ndim - 1, stack.ndim)
            for name, stack in slots.items()
        }
