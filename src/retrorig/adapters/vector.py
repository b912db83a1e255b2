"""The pool as a Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from retrorig.errors import InputError
from retrorig.observations import Parts, as_parts, as_public
from retrorig.pool.master import WorkerPool

_MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)


class PoolVectorEnv(VectorEnv):
    """Adapts a pool. For NEXT_STEP, a worker that has just reset sits one step out."""

    render_mode = "rgb_array"

    def __init__(self, pool: WorkerPool, autoreset_mode: AutoresetMode | str) -> None:
        self.closed = True  # Older Gymnasiums close even what failed to be built.
        mode = next((mode for mode in _MODES if autoreset_mode in (mode, mode.value)), None)
        if mode is None:
            raise InputError(f"autoreset_mode is {autoreset_mode!r}. Use NextStep or SameStep.")
        self.pool = pool
        self.num_envs = pool.workers
        self.closed = False
        self.metadata = {
            "autoreset_mode": mode,
            "render_modes": ["rgb_array"],
            "render_fps": round(60 / pool.spec.frame_skip) or 1,
        }
        self.single_observation_space = pool.observation_space
        self.single_action_space = pool.action_space
        self.observation_space = batch_space(pool.observation_space, pool.workers)
        self.action_space = batch_space(pool.action_space, pool.workers)
        self._resting: set[int] = set()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        options = options or {}
        if "reset_mask" in options:
            raise InputError("A pool resets each worker by itself. Leave reset_mask out.")
        for worker in range(self.num_envs) if "state" in options else ():
            self.pool.set_state(worker, options["state"])
        obs = self.pool.reset(seed)
        self._resting = set()
        return obs, self._batched([{"state": state.name} for state in self.pool.playing])

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        step = self.pool.step([None if i in self._resting else a for i, a in enumerate(actions)])
        obs = as_parts(step.obs)
        infos = step.info
        for worker in self._resting:
            infos[worker] = {"state": self.pool.playing[worker].name}
        self._resting = set()
        for worker in np.flatnonzero(step.terminated | step.truncated).tolist():
            if self.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP:
                _put(obs, worker, as_parts(step.final_obs[worker]))
                self._resting.add(worker)
            else:
                final = {"final_obs": step.final_obs[worker], "final_info": infos[worker]}
                infos[worker] = final | {"state": self.pool.playing[worker].name}
        return as_public(obs), step.reward, step.terminated, step.truncated, self._batched(infos)

    def _batched(self, infos: list[dict[str, Any]]) -> dict[str, Any]:
        batch = _room_for_mixed(infos, self.num_envs)
        for worker, info in enumerate(infos):
            batch = self._add_info(batch, info, worker)
        return batch

    def render(self) -> Any:
        return tuple(self.pool.render())

    def close_extras(self, **options: Any) -> None:
        self.pool.close()


def _room_for_mixed(infos: list[dict[str, Any]], workers: int) -> dict[str, Any]:
    """Make the arrays for keys whose values differ in type, such as a `won` that may be None.

    Gymnasium would cast every worker's value to the type of the first one's.
    """
    room: dict[str, Any] = {}
    for key in {key for info in infos for key in info} - {"final_obs"}:
        values = [info[key] for info in infos if key in info]
        kinds = set(map(type, values))
        if kinds == {dict}:
            room[key] = _room_for_mixed(values, workers)
        elif len(kinds) > 1 and all(issubclass(kind, int | float | np.number) for kind in kinds):
            room[key] = np.zeros(workers, np.result_type(*kinds))
        elif len(kinds) > 1:
            room[key] = np.full(workers, None)
    return room


def _put(batch: Parts, worker: int, obs: Parts) -> None:
    for name, part in obs.items():
        batch[name][worker] = part
