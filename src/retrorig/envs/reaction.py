"""Seeing the game some frames late."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from retrorig.envs.backends.base import Backend
from retrorig.envs.pictures import brighter

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec


class DelayedObservation:
    """Observes once a step, the frame that will be `reaction_frames` old when it is due.

    Until then, the episode's first frame stands in.
    """

    def __init__(self, backend: Backend, spec: "EnvSpec", look: Callable[[], Any]) -> None:
        self._backend = backend
        self._look = look
        steps, self._phase = divmod(spec.reaction_frames, spec.frame_skip)
        pools = spec.max_pool and spec.frame_skip > 1
        self._pooled_phase = (self._phase + 1) % spec.frame_skip if pools else None
        self._seen: deque[Any] = deque(maxlen=steps + 1)
        self._earlier: Any = None

    @property
    def due(self) -> Any:
        return self._seen[0]

    def begin(self) -> None:
        self._seen.clear()
        self._seen.append(first := self._look())
        self._earlier = first if self._pooled_phase == 0 else None

    def wants(self, frames_left: int) -> bool:
        """Tell whether to observe the frame that has `frames_left` of its step after it."""
        return frames_left in (self._phase, self._pooled_phase)

    def note(self, frames_left: int) -> None:
        if frames_left == self._phase:
            self._seen.append(brighter(self._earlier, self._look(), self._backend.packs_screens))
        elif frames_left == self._pooled_phase:
            self._earlier = self._look()
