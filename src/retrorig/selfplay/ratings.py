"""A round robin's results, the ratings that they give, and their file."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from retrorig.errors import InputError, check_format
from retrorig.files import MIB, read_bytes, write_bytes
from retrorig.matchmaking.tally import Z_95
from retrorig.records import RANDOM

FORMAT_VERSION = 1
_LIMIT_BYTES = 64 * MIB
_ELO = 400 / math.log(10)
_PRIOR_SPREAD = 800 / _ELO  # Keeps a player that won or lost everything at a finite rating.


@dataclass(frozen=True, order=True)
class Pairing:
    """The results of `player`, who is on the left unless its opponent, `rival`, is the CPU."""

    player: str
    rival: str
    wins: int
    draws: int
    losses: int


@dataclass(frozen=True)
class Standings:
    pairings: list[Pairing]
    origins: Mapping[str, tuple[str, int]]
    """The name of each trained player's run, and its step."""

    @classmethod
    def of(
        cls, episodes: Iterable[tuple[str, str, str | None]], origins: Mapping[str, tuple[str, int]]
    ) -> Self:
        """An episode is its two players and its `winner`. One without a winner is a draw."""
        counts = Counter(
            (player, opponent, winner or "draw") for player, opponent, winner in episodes
        )
        pairings = [
            Pairing(*pair, *(counts[*pair, winner] for winner in ("agent", "draw", "opponent")))
            for pair in sorted({key[:2] for key in counts})
        ]
        return cls(pairings, origins)

    @cached_property
    def points(self) -> dict[tuple[str, str], float]:
        """Return each player's points against each that it met. A draw is half a point."""
        points: dict[tuple[str, str], float] = {}
        for p in self.pairings:
            for key, wins in (((p.player, p.rival), p.wins), ((p.rival, p.player), p.losses)):
                points[key] = points.get(key, 0) + wins + p.draws / 2
        return points

    def share(self, player: str, opponent: str) -> float | None:
        """Return the player's share of the points between the two, or None if they never met."""
        if (own := self.points.get((player, opponent))) is None:
            return None
        return own / (own + self.points[opponent, player])

    @cached_property
    def ratings(self) -> dict[str, tuple[float, float]]:
        """Return Elo ratings, strongest first and random play at 0, with their 95 % margins."""
        names = sorted({player for player, _ in self.points})
        table = np.array([[self.points.get((a, b), 0.0) for b in names] for a in names])
        strengths, spreads = _bradley_terry(table)
        strengths -= strengths[names.index(RANDOM)]
        found = zip(names, _ELO * strengths, _ELO * Z_95 * spreads, strict=True)
        ranked = sorted(found, key=lambda row: -row[1])
        return {name: (round(float(r), 1), round(float(margin), 1)) for name, r, margin in ranked}

    def as_json(self) -> dict[str, Any]:
        rated = self.ratings.items()
        return {
            "format_version": FORMAT_VERSION,
            "ratings": {name: rating for name, (rating, _) in rated},
            "intervals": {name: [round(r - m, 1), round(r + m, 1)] for name, (r, m) in rated},
            "players": {name: {"run": r, "step": step} for name, (r, step) in self.origins.items()},
            "pairings": [asdict(pairing) for pairing in self.pairings],
        }

    def write(self, path: Path) -> None:
        write_bytes(path, json.dumps(self.as_json(), indent=1).encode())

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            table = json.loads(read_bytes(path, _LIMIT_BYTES))
            check_format(table["format_version"], FORMAT_VERSION, path)
            origins = {name: (at["run"], int(at["step"])) for name, at in table["players"].items()}
            standings = cls([Pairing(**row) for row in table["pairings"]], origins)
            if not set(origins) < set(standings.ratings):
                raise KeyError("players")
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
            OverflowError,
        ) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"{path} is damaged. Run `retrorig league` again.") from None
        return standings


def _bradley_terry(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the likeliest log-odds strengths, and the standard error of each beside their mean.

    `points[a, b]` is what a took from b. One fit to these sums cannot depend on any order of play.
    """
    count = len(points)
    episodes = points + points.T
    strengths = np.zeros(count)
    prior = np.eye(count) / _PRIOR_SPREAD**2
    for _ in range(200):
        chances = 1 / (1 + np.exp(strengths - strengths[:, None]))
        weights = episodes * chances * (1 - chances)
        covariance = np.linalg.inv(np.diag(weights.sum(1)) - weights + prior)
        step = covariance @ ((points - episodes * chances).sum(1) - prior @ strengths)
        size = np.abs(step).max()
        strengths += step / max(1, size)  # A whole Newton step can overshoot from afar.
        if size < 1e-9:
            break
    centring = np.eye(count) - 1 / count
    return strengths, np.sqrt(np.diag(centring @ covariance @ centring))
