"""The pool as a Stable-Baselines3 vector environment."""

import time
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from retrorig.errors import InputError
from retrorig.pool.master import WorkerPool


class PoolVecEnv(VecEnv):
    def __init__(self, pool: WorkerPool) -> None:
        self.pool = pool
        self._started = time.monotonic()
        super().__init__(pool.workers, pool.observation_space, pool.action_space)

    def reset(self) -> Any:
        for worker, options in enumerate(self._options):
            if "state" in options:
                self.pool.set_state(worker, options["state"])
        obs = self.pool.reset(self._seeds)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [{"state": state.name} for state in self.pool.playing]
        return obs

    def step_async(self, actions: Any) -> None:
        self.pool.send(actions)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        step = self.pool.receive()
        for worker, info in enumerate(step.info):
            info["TimeLimit.truncated"] = bool(step.truncated[worker] > step.terminated[worker])
            if step.final_obs[worker] is not None:
                info["terminal_observation"] = step.final_obs[worker]
                self.reset_infos[worker] = {"state": self.pool.playing[worker].name}
            if (result := info.get("result")) and result["ending"] != "cut":
                seconds = time.monotonic() - self._started
                info["episode"] = {"r": result["return"], "l": result["steps"], "t": seconds}
                if result.get("won") is not None:
                    info["is_success"] = result["won"]
        return step.obs, step.reward, step.terminated | step.truncated, step.info

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        pool = self.pool
        shared: dict[str, Any] = {"render_mode": "rgb_array", "action_names": pool.action_names}
        shared |= {"observation_space": pool.observation_space, "action_space": pool.action_space}
        if attr_name not in (*shared, "state"):
            raise AttributeError(f"A worker has state, {', '.join(shared)}, and no {attr_name}.")
        return [shared.get(attr_name, pool.playing[i].name) for i in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name != "state":
            raise InputError(f"Only a worker's state can be set. Put {attr_name} in the EnvSpec.")
        self.env_method("set_state", value, indices=indices)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any
    ) -> list[Any]:
        if method_name != "set_state":
            raise InputError(f"A worker's only method is set_state, and not {method_name}.")
        workers = list(self._get_indices(indices))
        for worker in workers:
            self.pool.set_state(worker, *arguments, **options)
        return [None] * len(workers)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Claim to have a Monitor, so that evaluation counts whole, unclipped episodes."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        return self.pool.render()

    def close(self) -> None:
        self.pool.close()
