"""A fighter's result as players see it: who beats whom, and how far up the ladder it gets."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

Episode = dict[str, Any]


def matches(episode: Episode) -> Iterator[Episode]:
    """Yield an episode once for each opponent that it met: a ladder has several."""
    beaten = episode["habits"].get("beaten", ())
    for opponent in beaten:
        yield episode | {"opponent": opponent, "won": True}
    if not (beaten and episode["won"]):
        yield episode


def matchups(episodes: Sequence[Episode]) -> list[dict[str, Any]]:
    """Return the wins of each character against each opponent from each side, worst first."""
    outcomes = defaultdict[tuple[str, str, str], list[bool]](list)
    for match in (match for episode in episodes for match in matches(episode)):
        outcomes[match["character"], match["opponent"], match["side"]].append(bool(match["won"]))
    rows = [
        {"character": character, "opponent": opponent, "side": side}
        | {"played": len(won), "won": sum(won), "win_rate": statistics.fmean(won)}
        for (character, opponent, side), won in sorted(outcomes.items())
    ]
    return sorted(rows, key=lambda row: row["win_rate"])


def ladders(episodes: Sequence[Episode]) -> list[dict[str, Any]]:
    """Return how often each character clears the ladder from each side, and where it falls."""
    climbs = defaultdict[tuple[str, str], list[Episode]](list)
    for episode in episodes:
        if "beaten" in episode["habits"]:
            climbs[episode["character"], episode["side"]].append(episode)
    rows = [
        {"character": character, "side": side, "played": len(own)}
        | {"cleared": sum(bool(one["won"]) for one in own), "falls": _falls(own)}
        for (character, side), own in sorted(climbs.items())
    ]
    return sorted(rows, key=lambda row: row["cleared"] / row["played"])


def _falls(climbs: Sequence[Episode]) -> list[dict[str, Any]]:
    """Count the ladders that ended at each match, the most first. One may have run out of time."""
    places = Counter(
        (one["matches_won"] + 1, one["opponent"], one["won"] is None)
        for one in climbs
        if not one["won"]
    )
    return [
        {"match": match, "opponent": opponent, "unfinished": unfinished, "times": times}
        for (match, opponent, unfinished), times in places.most_common()
    ]
