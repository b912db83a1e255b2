"""An update as one CUDA graph. Launching its kernels takes longer than running them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from retrorig.agents.devices import moved
from retrorig.records import Batch

_WARM_UP_CALLS = 3  # Libraries choose their kernels and allocate in these.


class Graphed:
    """Calls `function` a few times, and from then on replays the kernels that it launched.

    So it must launch the same ones for every batch, and keep whatever it changes in place.
    """

    def __init__(self, function: Callable[[Batch], Tensor], device: torch.device) -> None:
        self._function, self._device, self._calls = function, device, 0
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
        self._inputs: dict[str, Any] = {}

    def __call__(self, batch: Batch) -> Tensor:
        """The next call overwrites the result."""
        self._calls += 1
        self._inputs = self._filled(self._inputs, vars(batch))
        with torch.cuda.device(self._device):
            if self._calls <= _WARM_UP_CALLS:
                return self._warm_up(replace(batch, **self._inputs))
            if self._calls == _WARM_UP_CALLS + 1:
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._result = self._function(replace(batch, **self._inputs))
            self._graph.replay()
        return self._result

    def _warm_up(self, batch: Batch) -> Tensor:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = self._function(batch)
        torch.cuda.current_stream().wait_stream(self._stream)
        return result

    def _filled(self, kept: Any, arrays: Any) -> Any:
        if isinstance(arrays, dict):
            return {name: self._filled((kept or {}).get(name), a) for name, a in arrays.items()}
        arrived = moved(arrays, self._device)
        return arrived if kept is None else kept.copy_(arrived)
