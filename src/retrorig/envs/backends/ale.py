"""An ale-py game, driven directly, so that only the screens that are looked at are made."""

import struct
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from retrorig.envs.backends.gym import GymBackend
from retrorig.records import State

_LENGTH = struct.Struct("<i")
_BODY_LENGTH_AT = 24  # In a serialised ALEState, after six counters.


def is_unwrapped_ale(env: gymnasium.Env) -> bool:
    """Tell whether an environment is ALE's with RGB screens, and has no wrapper that matters."""
    spec = env.spec
    return (
        type(env.unwrapped).__module__ == "ale_py.env"
        and len(env.observation_space.shape or ()) == 3
        and bool(spec and not spec.max_episode_steps and not spec.additional_wrappers)
    )


def _generator(seed: int) -> bytes:
    """Return a freshly seeded std::mt19937, as a state holds it."""
    words = np.random.RandomState(seed).get_state(legacy=False)["state"]["key"].tolist()
    text = " ".join(map(str, [*words, len(words)])).encode()
    return _LENGTH.pack(len(text)) + text


def _reseeded(state: bytes, old_seed: int, seed: int) -> bytes | None:
    """Replace a state's generator. Return None if the game has drawn from it while loading."""
    before, found, after = state.rpartition(_generator(old_seed))
    if not found:
        return None
    changed = bytearray(before + _generator(seed) + after)
    (length,) = _LENGTH.unpack_from(state, _BODY_LENGTH_AT)
    _LENGTH.pack_into(changed, _BODY_LENGTH_AT, length + len(changed) - len(state))
    return bytes(changed)


class AleBackend(GymBackend):
    def __init__(self, env: gymnasium.Env, on_frame: Callable[[], object]) -> None:
        from ale_py import Action

        super().__init__(env, on_frame)
        self._ale = env.get_wrapper_attr("ale")
        self._actions = [getattr(Action, name) for name in self.action_names]
        self._loaded: tuple[bytes, int] | None = None
        """The state just after a load of the ROM, and the seed that it had."""

    def restart(self, state: State, seed: int | None, rng: np.random.Generator) -> None:
        """Take a seed without ALE's reload of the ROM, which is as slow as 200 steps.

        Only the generator of sticky actions differs from one load to the next, so a saved state
        with that replaced does the same.
        """
        from ale_py import ALEState

        if seed is None:
            return super().restart(state, None, rng)
        env: Any = self.env.unwrapped
        seeds = env.seed_game(seed)
        if self._loaded and (loaded := _reseeded(*self._loaded, seeds[1])):
            self._ale.restoreState(ALEState(loaded))
        else:
            env.load_game()
            self._loaded = self._ale.cloneState(include_rng=True).serialize(), seeds[1]
        super().restart(state, None, rng)
        self._info["seeds"] = seeds

    def advance(self, draw: bool = True) -> tuple[float, bool, bool]:
        ale = self._ale
        reward = ale.act(self._actions[self._action])
        self._info = {}  # A reset's has the seeds.
        self._on_frame()
        return float(reward), ale.game_over(with_truncation=False), ale.game_truncated()

    def observe(self) -> np.ndarray:
        return self._ale.getScreenRGB()

    def info(self) -> dict[str, Any]:
        return self._info | {
            "lives": self._ale.lives(),
            "episode_frame_number": self._ale.getEpisodeFrameNumber(),
            "frame_number": self._ale.getFrameNumber(),
        }

    def render(self) -> np.ndarray:
        return self.observe()
