"""Self-play on a game without levels: each side against random play and each repeated action."""

import argparse
from pathlib import Path

from trials import FRESH_SEED, TRAIN_ONLY, retrorig

import retrorig as library


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="Boxing-Atari2600")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--out", type=Path, default=Path("runs/sides"), help="Trained if missing.")
    options = parser.parse_args()
    if not (run := options.out).exists():
        flags = ("--game", options.game, "--self-play", "--minutes", options.minutes)
        retrorig("train", *flags, *TRAIN_ONLY, "--out", run)
    opponents = [("random", "random", 10)] + [
        (name, lambda _, action=action: action, 1)
        for action, name in enumerate(library.load_policy(run).spec.actions)
    ]
    for side in ("left", "right"):
        for name, opponent, episodes in opponents:
            played = library.evaluate(
                run, against=opponent, side=side, episodes=episodes, seed=FRESH_SEED
            )
            won, mean = played["win_rate"] * episodes, played["mean_return"]
            print(f"{side}, against {name}: {won:.0f} of {episodes}, return {mean:.1f}", flush=True)


if __name__ == "__main__":
    main()
