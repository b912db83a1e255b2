#!/usr/bin/env bash
# Installs retrorig in a fresh environment outside the checkout, trains on Dojo and writes a video.
# `wheel` builds one from the working tree; `git` installs the last commit by its git+file:// URL.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export RETRORIG_HOME="$scratch/home"
unset PYTHONPATH

"${PYTHON:-python3}" -m venv env
case "${1:-}" in
    wheel)
        env/bin/pip wheel --quiet --no-deps "$checkout"
        package=$(echo ./retrorig-*.whl) ;;
    git) package="git+file://$checkout" ;;
    *) echo "usage: $0 wheel|git" >&2; exit 2 ;;
esac
env/bin/pip install --quiet --no-compile --constraint "$checkout/constraints.txt" "$package"

env/bin/retrorig train --workers 2 --steps 600 --learning-starts 500 --episode round --out run
grep -F '"learner": "fused' run/events.jsonl
replays=(run/replays/*.bk2)
env/bin/retrorig replay video "${replays[0]}" --seconds 2 --out fight.mp4
env/bin/python -c '
import av
frames = [frame.to_ndarray() for frame in av.open("fight.mp4").decode(video=0)]
assert len(frames) > 100 and (frames[0] != frames[-1]).any()'

if [ "$(uname -sm)" = "Linux x86_64" ]; then
    env/bin/retrorig doctor Airstriker-Genesis --json | grep -F '"fast_frames": true'
fi

if env/bin/retrorig train --ray auto 2> error.txt; then exit 1; fi
grep -F "pip install 'retrorig[ray]'" error.txt
echo "The $1 install works."
