"""Learn Dojo's level 4 over two Ray nodes while one is killed and comes back, and count the costs.

It fails unless the run went on without the node, got it back, and wins half its fresh matches.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from ray_lab import ADDRESS, Lab, kill_family, obstacle
from trials import FRESH_SEED, retrorig

from retrorig.store.run import Run


def train(folder: Path, steps: int) -> Run:
    run = Run(folder / "run")
    flags = f"--states level4 --steps {steps} --eval-every-steps 0 --log-every-steps 1000"
    with closing(Lab(folder)) as lab:
        lab.start_head()
        node = lab.start_node()
        command = ["retrorig", "train", "--ray", ADDRESS, *flags.split(), "--out", run.path]
        trainer = lab.start(*command, stdout=subprocess.DEVNULL)

        def until(step: float) -> None:
            while trainer.poll() is None and not any(r["step"] > step for r in run.read("metrics")):
                time.sleep(1)

        until(0.25 * steps)
        kill_family(node)
        until(0.4 * steps)
        lab.start_node()
        if trainer.wait():
            sys.exit("The run failed.")
    return run


def report_costs(rows: list[dict]) -> None:
    """Over the lines after the warm-up in which both actors played."""
    steady = [(a, b) for a, b in pairwise(rows[3:]) if a["actors"] == 2 == b["actors"]]
    steps = sum(b["step"] - a["step"] for a, b in steady)

    def per_step(key: str) -> float:
        return sum(row[key] for _, row in steady) / steps

    learner = per_step("learner_cpu_seconds")
    worker = per_step("seconds_emulating")
    print(
        f"Bytes a step: {per_step('bytes_received'):.0f} in, {per_step('bytes_published'):.0f} out"
    )
    print(
        f"Policy lag: {sum(r['policy_lag_updates'] for _, r in steady) / len(steady):.0f} updates"
    )
    updating = per_step("learning_cpu_seconds")
    print(f"CPU ms a step: emulator {1e3 * worker:.2f}, learner {1e3 * learner:.2f}", end=", ")
    print(f"of which not updates {1e3 * (learner - updating):.2f}")
    print(f"Calculated emulators per learner: {worker / learner:.1f}", end=", ")
    print(f"or {worker / (learner - updating):.0f} if updates cost its CPU nothing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=48_000)
    if why := obstacle():
        sys.exit(why)
    with tempfile.TemporaryDirectory() as folder:
        run = train(Path(folder), parser.parse_args().steps)
        rows, events = run.read("metrics"), [(e["step"], e["event"]) for e in run.read("events")]
        won = retrorig("eval", run.path, "--episodes", 48, "--seed", FRESH_SEED)["win_rate"]
    print(f"{rows[-1]['step']:,} steps in {rows[-1]['seconds']:.0f} s; won {won:.0%} of 48", events)
    report_costs(rows)
    lost = any(event == "actor lost" for _, event in events)
    if not (lost and rows[-1]["actors"] == 2 and won >= 0.5):
        sys.exit("A check failed.")


if __name__ == "__main__":
    main()
