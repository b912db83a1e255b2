"""Which of several runs is better. Those that differ only by seed are one group."""

import json
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from retrorig.config.env import TASK
from retrorig.config.league import LeagueConfig
from retrorig.config.matchmaking import MatchmakingConfig
from retrorig.evaluation.summary import headline, wilson_interval
from retrorig.matchmaking.tally import Z_95, is_win
from retrorig.store.logs import Row

_INCIDENTAL = ("seed", "device", "threads", "wandb_project")
_MEANS = {"actions", "macros", "buttons", "frame_skip", "fire_on_reset", "reward", "wrappers"}
"""These parts of a task help an agent to its score, and do not change what the score measures."""
_WEIGHTS = {"dealt_weight", "taken_weight", "round_weight", "zero_sum"}
_RULES = (TASK - _MEANS - _WEIGHTS) | {"win_return", "blank_probability"}
_IN_TRAINING = {"states", "epsilon_end", *LeagueConfig.leaves(), *MatchmakingConfig.leaves()}
_CHANCE = 0.05


@dataclass(frozen=True)
class Logs:
    name: str
    settings: dict[str, Any]
    metrics: list[dict[str, Any]]
    episodes: list[dict[str, Any]]
    evaluations: list[dict[str, Any]]

    swept: float | None = None
    """The score that a sweep gave the run."""
    scenario_checksum: int | None = None

    @property
    def own_evaluations(self) -> list[Row]:
        """Return those that were on the run's own task."""
        return [r for r in self.evaluations if r.get("source") != "eval" or r.get("as_trained")]

    @property
    def final_evaluations(self) -> list[Row]:
        """Return the sweep's evaluation, or else those of the last agent on the run's own task."""
        by_eval = [row for row in self.evaluations if row.get("source") == "eval"]
        if swept := [row for row in by_eval if headline(row) == self.swept]:
            return swept[-1:]
        last = self.metrics[-1]["step"] if self.metrics else 0
        return [row for row in self.own_evaluations if row["step"] >= last]


@dataclass(frozen=True)
class Score:
    mean: float
    interval: tuple[float, float]
    """The interval is at 95 %, over the episodes."""
    is_share: bool
    figures: Row = field(compare=False, repr=False)

    @property
    def error(self) -> float:
        """Return the standard error."""
        return (self.interval[1] - self.interval[0]) / 2 / Z_95

    @classmethod
    def of(cls, figures: dict[str, Any]) -> "Score":
        mean = headline(figures)
        count = figures["episodes"]
        if figures["win_rate"] is not None:
            return cls(mean, wilson_interval(round(mean * count), count), True, figures)
        reach = Z_95 * figures["std_return"] / count**0.5
        return cls(mean, (mean - reach, mean + reach), False, figures)


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[Logs]
    scores: list[Score | None]

    @property
    def known(self) -> list[Score]:
        """Return a score for each seed. A run's copy is no second opinion."""
        seeds = [run.settings.get("seed") for run in self.runs] or [None]  # A baseline has no run.
        return list(
            {seed: one for seed, one in zip(seeds, self.scores, strict=True) if one}.values()
        )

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
        """Return the 95 % interval: over seeds, or for a single run over its episodes."""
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
    """Tell whether all have an evaluation. If not, all go by their latest training episodes."""
    return all(run.final_evaluations for run in runs)


def _matchups(figures: Row) -> frozenset[str]:
    return frozenset(figures.get("states", ()))


def _scores(runs: Sequence[Logs]) -> list[Score | None]:
    """Score each run by its fullest evaluation, on match-ups that all have played if possible."""
    if not are_evaluated(runs):
        return [_from_training(run) for run in runs]
    shared = set.intersection(*(set(map(_matchups, run.final_evaluations)) for run in runs))

    def fitness(row: Row) -> tuple[bool, int]:
        return _matchups(row) in shared, row["episodes"]

    return [Score.of(max(reversed(run.final_evaluations), key=fitness)) for run in runs]


def _from_training(run: Logs) -> Score | None:
    played = [row for row in run.episodes if row["ending"] != "cut"]
    recent = played[-run.settings.get("recent_episodes", 20) :]
    return Score.of(tallied(recent, run.settings.get("win_return"))) if recent else None


def tallied(episodes: Sequence[Row], win_return: float | None) -> Row:
    """Return the main figures of an evaluation, for some episodes of training."""
    returns = [row["return"] for row in episodes]
    wins = [is_win(row, win_return) for row in episodes]
    return {
        "episodes": len(episodes),
        "win_rate": None if None in wins else wins.count(True) / len(wins),
        "mean_return": statistics.fmean(returns),
        "std_return": statistics.pstdev(returns),
        "played": [row["state"] for row in episodes],
        "timed_out": sum(row["ending"] == "step_limit" for row in episodes),
    }


def pooled(parts: Sequence[Row]) -> Row:
    """Return the main figures of several evaluations, or of several states, as those of one."""
    counts = [part["episodes"] for part in parts]

    def mean(values: Iterable[float]) -> float:
        return statistics.fmean(values, counts)

    rates = [part["win_rate"] for part in parts]
    centre = mean(part["mean_return"] for part in parts)
    variance = mean(part["std_return"] ** 2 + (part["mean_return"] - centre) ** 2 for part in parts)
    return {
        "episodes": sum(counts),
        "win_rate": None if None in rates else mean(rates),
        "mean_return": centre,
        "std_return": math.sqrt(variance),
    }


def ranked(runs: Sequence[Logs]) -> list[Group]:
    """Return the runs' groups, best first."""
    names = differing(runs)
    groups = dict[tuple[str, int | None], Group]()
    edited = _scenarios_differ(runs)
    for run, score in zip(runs, _scores(runs), strict=True):
        label = ", ".join(f"{name} = {run.settings.get(name)}" for name in names)
        key = label, run.scenario_checksum if edited else None
        name = label if 0 < len(names) <= 4 and not edited else run.name
        if key not in groups:
            groups[key] = Group(name, [], [])
        elif groups[key].name == groups[key].runs[0].name:
            groups[key] = replace(groups[key], name=f"{groups[key].name} and its other seeds")
        groups[key].runs.append(run)
        groups[key].scores.append(score)
    return sorted(groups.values(), key=lambda group: -group.mean)


def _scenarios_differ(runs: Sequence[Logs]) -> bool:
    """Tell whether a scenario's file was edited between two runs that name it alike."""
    known = [run for run in runs if run.scenario_checksum is not None]
    named = {(run.settings.get("game"), run.settings.get("scenario")) for run in known}
    return len({run.scenario_checksum for run in known}) > len(named)


def unlike(groups: Sequence[Group]) -> list[str]:
    """Name whatever keeps the groups' scores from being compared."""
    runs = [run for group in groups for run in group.runs]
    scores = [score for group in groups for score in group.known]
    evaluated = are_evaluated(runs)
    deciding = _RULES | ({"eval_epsilon"} if evaluated else _IN_TRAINING)
    if not all(score.is_share for score in scores):
        deciding |= _WEIGHTS
    if any(score.figures.get("timed_out") for score in scores):
        deciding |= {"frame_skip"}  # The limit is in steps, so it then gives another time.
    found = {
        "the scenario's file": _scenarios_differ(runs),
        "the set of states": len({_matchups(score.figures) for score in scores}) > 1,
        "the kind of score": len({score.is_share for score in scores}) > 1,
        "the opponent in self-play": not evaluated
        and any(r.settings.get("self_play") for r in runs),
    }
    names = sorted(deciding.intersection(differing(runs)))
    return ["game"] if "game" in names else names or [*filter(found.get, found)]


def verdict(groups: Sequence[Group]) -> tuple[Group | None, str]:
    """Return the winner if there is one, and a sentence. It beats each other by Welch's test."""
    scored = [group for group in groups if group.known]
    if len(scored) < 2:
        return None, ""
    if causes := unlike(groups):
        verb = "differ" if causes[1:] else "differs"
        return None, f"No winner: the scores do not compare, since {', '.join(causes)} {verb}."
    best, *others = scored
    if min(len(best.known), len(others[0].known)) < 2:
        return None, f"No winner: {best.name} leads, but one seed is too thin. Run three or more."
    if close := [g.name for g in others if _chance_of_tie(best, g) >= _CHANCE]:
        return None, (
            f"No winner: {best.name} leads, but the evidence is too thin to tell it from "
            f"{'; '.join(close)}. Run more seeds."
        )
    return best, f"The winner is {best.name}."


def _chance_of_tie(one: Group, other: Group) -> float:
    from scipy.stats import ttest_ind_from_stats

    figures = [x for g in (one, other) for x in (g.mean, g.spread, max(2, len(g.known)))]
    return ttest_ind_from_stats(*figures, equal_var=False).pvalue
