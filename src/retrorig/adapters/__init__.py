"""Other libraries' interfaces. Each library loads only when its adapter is asked for."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from retrorig.errors import needing_extra

if TYPE_CHECKING:
    from gymnasium.vector import AutoresetMode, VectorEnv

    from retrorig.config.env import EnvSpec
    from retrorig.pool.master import WorkerPool


def as_gymnasium(
    pool: "WorkerPool", autoreset_mode: "AutoresetMode | str" = "NextStep"
) -> "VectorEnv":
    """Return the pool as a Gymnasium `VectorEnv`. Closing that closes the pool."""
    from retrorig.adapters.vector import PoolVectorEnv

    return PoolVectorEnv(pool, autoreset_mode)


def as_sb3(pool: "WorkerPool") -> Any:
    """Return the pool as a Stable-Baselines3 `VecEnv`. Closing that closes the pool."""
    with needing_extra("as_sb3", "sb3", "stable_baselines3"):
        from retrorig.adapters.sb3 import PoolVecEnv

    return PoolVecEnv(pool)


def make_parallel_env(
    spec: "EnvSpec", state: str | Path, *, record: str | Path | None = None
) -> Any:
    """Make a fight of two players as a PettingZoo `ParallelEnv`, in this process."""
    with needing_extra("make_parallel_env", "pettingzoo", "pettingzoo"):
        from retrorig.adapters.parallel import Fight

    return Fight(spec, state, record)
