"""What a fighter does, over the episodes of an evaluation."""

from collections import Counter, defaultdict
from typing import Any

from retrorig.evaluation.matchups import matches
from retrorig.fight.habits import BAND_PIXELS

_WINS_BY = ("character", "opponent", "side", "difficulty")
_MOST = 0.8  # Of all damage dealt, or of all moves: more is living on one.


def behaviour(episodes: list[dict[str, Any]]) -> dict[str, Any]:
    moves = defaultdict[str, Counter[str]](Counter)
    bands = Counter[int]()
    for habits in (episode["habits"] for episode in episodes):
        bands.update(dict(habits["frames_by_distance"]))
        for name, row in habits["moves"].items():
            moves[name].update(row)
    total = sum(moves.values(), Counter[str]())
    leading = (n for key in ("dealt", "used") for n in moves if moves[n][key] > _MOST * total[key])
    played = [match for episode in episodes for match in matches(episode)]
    return {
        "moves": {
            name: dict(row) | {"share": row["used"] / total["used"]}
            for name, row in sorted(moves.items(), key=lambda m: (-m[1]["dealt"], -m[1]["used"]))
        },
        "distances": [
            {"from": start, "to": start + BAND_PIXELS, "share": frames / bands.total()}
            for start, frames in sorted(bands.items())
        ],
        "wins": {key: _wins(played, key) for key in _WINS_BY},
        "lives_on": next(leading, None),
    }


def _wins(episodes: list[dict[str, Any]], key: str) -> dict[str, dict[str, int]]:
    found = defaultdict[str, Counter[str]](Counter)
    for episode in episodes:
        if (value := episode.get(key, episode["habits"].get(key))) is not None:
            found[str(value)].update(episodes=1, won=int(bool(episode["won"])))
    return {value: dict(counts) for value, counts in sorted(found.items())}
