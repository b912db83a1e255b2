"""Which of several runs is better. Those that differ only by seed are one group."""

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from retrorig.evaluation.summary import wilson_interval
from retrorig.matchmaking.tally import Z_95, is_win

_INCIDENTAL = ("seed", "device", "threads", "wandb_project")
_TASK = ("game", "factory", "scenario", "episode", "win_return")
_CHANCE = 0.05


@dataclass(frozen=True)
class Logs:
    name: str
    settings: dict[str, Any]
    metrics: list[dict[str, Any]]
    episodes: list[dict[str, Any]]
    evaluations: list[dict[str, Any]]

    @property
    def final_evaluation(self) -> dict[str, Any] | None:
        """The fullest one of the last agent under the run's own settings."""
        last = self.metrics[-1]["step"] if self.metrics else 0
        own = (
            row for row in self.evaluations if row.get("source") != "eval" or row.get("as_trained")
        )
        final = [row for row in own if row["step"] >= last]
        return max(reversed(final), key=lambda row: row["episodes"], default=None)


@dataclass(frozen=True)
class Score:
    mean: float
    interval: tuple[float, float]
    """At 95 %, over its episodes."""
    is_share: bool

    @property
    def error(self) -> float:
        """Standard."""
        return (self.interval[1] - self.interval[0]) / 2 / Z_95

    @classmethod
    def of(cls, figures: dict[str, Any]) -> "Score":
        if (rate := figures["win_rate"]) is not None:
            return cls(
                rate, wilson_interval(round(rate * figures["episodes"]), figures["episodes"]), True
            )
        mean, reach = (
            figures["mean_return"],
            Z_95 * figures["std_return"] / figures["episodes"] ** 0.5,
        )
        return cls(mean, (mean - reach, mean + reach), False)


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[Logs]
    scores: list[Score | None]

    @property
    def known(self) -> list[Score]:
        return [score for score in self.scores if score]

    @property
    def mean(self) -> float:
        return statistics.fmean(score.mean for score in self.known) if self.known else -math.inf

    @property
    def spread(self) -> float:
        """Seeds that agree by luck are no surer than their episodes allow."""
        between = statistics.stdev(one.mean for one in self.known) if self.known[1:] else 0
        return max(between, statistics.fmean(one.error for one in self.known), 1e-9)

    @property
    def interval(self) -> tuple[float, float]:
        """At 95 %: over seeds, or for a single run over its episodes."""
        if (count := len(self.known)) == 1:
            return self.known[0].interval
        from scipy.special import stdtrit  # A run's own report need not wait for it.

        reach = stdtrit(count - 1, 1 - _CHANCE / 2) * self.spread / count**0.5
        low, high = self.mean - reach, self.mean + reach
        return (max(0, low), min(1, high)) if self.known[0].is_share else (low, high)


def differing(runs: Sequence[Logs]) -> list[str]:
    names = sorted({name for run in runs for name in run.settings} - set(_INCIDENTAL))
    return [n for n in names if len({json.dumps(run.settings.get(n)) for run in runs}) > 1]


def are_evaluated(runs: Sequence[Logs]) -> bool:
    """Otherwise all go by their latest training episodes, so that like meets like."""
    return all(run.final_evaluation for run in runs)


def _from_training(run: Logs) -> Score | None:
    played = [row for row in run.episodes if row["ending"] != "cut"]
    recent = played[-run.settings.get("recent_episodes", 20) :]
    if not (returns := [row["return"] for row in recent]):
        return None
    wins = [is_win(row, run.settings.get("win_return")) for row in recent]
    figures = {"mean_return": statistics.fmean(returns), "std_return": statistics.pstdev(returns)}
    rate = None if None in wins else wins.count(True) / len(wins)
    return Score.of(figures | {"episodes": len(recent), "win_rate": rate})


def ranked(runs: Sequence[Logs]) -> list[Group]:
    """The best first."""
    names, evaluated = differing(runs), are_evaluated(runs)
    members: dict[str, list[Logs]] = {}
    for run in runs:
        members.setdefault(", ".join(f"{n} = {run.settings.get(n)}" for n in names), []).append(run)
    groups = [
        Group(
            label if 0 < len(names) <= 4 else own[0].name + " and its other seeds" * (len(own) > 1),
            own,
            [
                Score.of(r.final_evaluation)
                if evaluated and r.final_evaluation
                else _from_training(r)
                for r in own
            ],
        )
        for label, own in members.items()
    ]
    return sorted(groups, key=lambda group: -group.mean)


def verdict(groups: Sequence[Group]) -> tuple[Group | None, str]:
    """The winner if there is one, and a sentence. It must beat each other by Welch's test."""
    runs, scored = [run for g in groups for run in g.runs], [g for g in groups if g.known]
    if len(scored) < 2:
        return None, ""
    unlike = {*_TASK, *_measure_settings(runs)} & set(differing(runs))
    if unlike or len({group.known[0].is_share for group in scored}) > 1:
        return (
            None,
            f"No winner: the scores do not compare, since {', '.join(sorted(unlike))} differs.",
        )
    best, *others = scored
    if (
        min(len({run.settings.get("seed") for run in group.runs}) for group in (best, others[0]))
        < 2
    ):
        return None, f"No winner: {best.name} leads, but one seed is too thin. Run three or more."
    if close := [g.name for g in others if _chance_of_tie(best, g) >= _CHANCE]:
        return None, (
            f"No winner: {best.name} leads, but the evidence is too thin to tell it from "
            f"{'; '.join(close)}. Run more seeds."
        )
    return best, f"The winner is {best.name}."


def _measure_settings(runs: Sequence[Logs]) -> list[str]:
    """Those that decide what the score is of."""
    held_out = are_evaluated(runs) and all(run.settings.get("eval_states") for run in runs)
    return ["eval_states" if held_out else "states"]


def _chance_of_tie(one: Group, other: Group) -> float:
    from scipy.stats import ttest_ind_from_stats

    figures = [x for g in (one, other) for x in (g.mean, g.spread, max(2, len(g.known)))]
    return ttest_ind_from_stats(*figures, equal_var=False).pvalue
