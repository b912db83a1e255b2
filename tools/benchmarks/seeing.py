"""Other ways to show a fight to an agent, as wrappers for the arms of `bench_whole_game.py`."""

from typing import Any

import gymnasium
import numpy as np

_STAMPED_ROWS = 2
_CHARACTER = slice(3, 6)  # Among Dojo's features.


class BothReflections(gymnasium.ObservationWrapper):
    """Half of the episodes are seen in a mirror, wherever the agent faces."""

    def reset(self, **options: Any) -> tuple:
        self._flipped = bool(np.random.randint(2))
        return super().reset(**options)

    def observation(self, picture: np.ndarray) -> np.ndarray:
        if not self._flipped:
            return picture
        return np.concatenate([picture[:_STAMPED_ROWS], picture[_STAMPED_ROWS:, ::-1]])


class CharacterAlone(gymnasium.ObservationWrapper):
    """With `observation = both`, the hidden layers are told the character and no other feature."""

    def observation(self, both: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        features = np.zeros_like(both["features"])
        features[_CHARACTER] = both["features"][_CHARACTER]
        return both | {"features": features}
