"""For bench_pool.py, in turbo's own interpreter: reads seconds, and prints steps a second."""

import json
import sys
import time

import env_stableretro_turbo as turbo
import numpy as np


def main(rom: str, environments: int, actions: list[list[str]]) -> None:
    envs = turbo.RetroVecEnv(
        "Airstriker-Genesis-v0",
        state="Level1",
        use_restricted_actions=actions,
        num_envs=environments,
        rom_path=rom,
        maxpool_last_two=True,
        reward_clip=True,
    )
    envs.reset(seed=0)
    rng = np.random.default_rng(0)
    for line in sys.stdin:
        steps, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < float(line):
            _, _, terminated, truncated, _ = envs.step(
                rng.integers(len(actions), size=environments)
            )
            if (ended := terminated | truncated).any():
                envs.reset(options={"reset_mask": ended})
            steps += environments
        print(steps / elapsed, flush=True)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
