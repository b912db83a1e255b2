"""Is it working? Plain sentences about a run, from its folder alone. Nothing is played here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from retrorig.report.comparison import Logs, Score, pooled, tallied
from retrorig.report.reading import read_logs
from retrorig.report.results import baseline_on, read_baselines, trains_as_evaluated
from retrorig.store.logs import Row
from retrorig.store.run import Run

_FEWEST_EPISODES = 3
_EARLY_STEPS = 25_000
_LONG_WHILE_STEPS = 100_000
_SURE_ERRORS = 1.64  # Chance alone gives a lead of this many standard errors once in twenty.
_ONE_ACTION_VARIETY = 1.2
_SOLVED_WIN_RATE = 0.95
_OUT_OF_TIME = ("step_limit", "truncated", "stalled")


@dataclass(frozen=True)
class Status:
    step: int
    result: str
    """One or two sentences say how the agent scores, beside random play where that is known."""
    problems: list[str] = field(default_factory=list)
    """Each says what is wrong, and what to try."""
    needs_change: bool = False
    """More of the same training is unlikely to help."""
    score: float | None = None
    """This is the win rate, or else the return."""
    random_score: float | None = None

    @property
    def sentences(self) -> list[str]:
        return [self.result, *self.problems]


def run_status(run: Run) -> Status:
    """Say how a run is doing. It may be in progress, finished or killed."""
    return status_of(run, read_logs([run])[0])


def status_of(run: Run, log: Logs, scored: Row | None = None) -> Status:
    """Judge a run by the figures that it was `scored` with, or else by its latest."""
    step = log.metrics[-1]["step"] if log.metrics else 0
    episodes = [row for row in log.episodes if row["ending"] != "cut"]
    figures = scored if scored and "states" in scored else _latest(log, episodes)
    if not figures:
        return Status(step, f"No episode has finished in {step:,} steps, so there is no score yet.")
    random = baseline_on(read_baselines(run), "random", figures, log.settings)
    is_early = step < _EARLY_STEPS and run.in_progress
    unpaid = not is_early and _no_reward(log, episodes)
    serious = [unpaid, _runaway_values(log, episodes), not unpaid and _no_gain(log, episodes)]
    others = [
        not unpaid and random and _no_better(figures, random, step),
        _one_move(figures),
        _only_time_outs(episodes),
    ]
    return Status(
        step,
        _result(log, figures, random) + " It is too early to judge." * is_early,
        [problem for problem in serious + others * (not is_early) if isinstance(problem, str)],
        any(serious),
        Score.of(figures).mean,
        Score.of(random).mean if random else None,
    )


def _latest(log: Logs, episodes: Sequence[Row]) -> Row | None:
    """Return the figures of the latest evaluation on its own task, or else of recent training."""
    if own := log.own_evaluations:
        return max(reversed(own), key=lambda row: (row["step"], row["episodes"]))
    recent = episodes[-log.settings.get("recent_episodes", 20) :]
    return tallied(recent, log.settings.get("win_return")) if recent else None


def _scoring(figures: Row) -> str:
    returned = f"a mean return of {figures['mean_return']:,.2f}"
    if figures["win_rate"] is None:
        return f"has {returned}"
    return f"wins {figures['win_rate']:.0%}, with {returned}"


def _result(log: Logs, figures: Row, random: Row | None) -> str:
    count = f"{figures['episodes']:,} episode{'s' * (figures['episodes'] > 1)}"
    where = f"In its last {count} of training"
    if "states" in figures:
        where = f"In an evaluation of {count} at step {figures['step']:,}"
        own = log.settings.get("states", ())
        if trains_as_evaluated(log.settings) and len(figures["states"]) < len(own):
            where += f", on {len(figures['states'])} of its {len(own)} states"
    beside = f" Random play on the same task {_scoring(random)}." if random else ""
    if "states" not in figures and (log.settings.get("self_play") or log.settings.get("against")):
        beside = " It needs an evaluation to be compared with random play."
    return f"{where}, the agent {_scoring(figures)}.{beside}"


def _is_better(one: Row, other: Row, errors: float = _SURE_ERRORS) -> bool:
    """Tell whether the win rate or the return leads by that many standard errors."""

    def leads(key: str, variances: Sequence[float]) -> bool:
        error = math.sqrt(variances[0] / one["episodes"] + variances[1] / other["episodes"])
        return one[key] - other[key] > errors * error

    if leads("mean_return", [one["std_return"] ** 2, other["std_return"] ** 2]):
        return True
    if one["win_rate"] is None or other["win_rate"] is None:
        return False
    rate = (one["win_rate"] + other["win_rate"]) / 2
    return leads("win_rate", [rate * (1 - rate)] * 2)


def _paid(episode: Row) -> float:
    """Return what the agent learned from, which the user's own reward or wrappers may decide."""
    return episode["trained_return" if "trained_return" in episode else "return"]


def _no_reward(log: Logs, episodes: Sequence[Row]) -> str | None:
    returns = set(map(_paid, episodes))
    if len(episodes) < _FEWEST_EPISODES or len(returns) > 1 or (only := returns.pop()) > 0:
        return None
    is_random = bool(log.metrics) and log.metrics[-1].get("epsilon", 0) > 0.99
    return (
        f"No reward has been seen: all {len(episodes):,} episodes scored {only:g}, so there is "
        f"nothing to learn from{', and the agent still acts at random' * is_random}. Check that "
        "its actions can score and that the scenario pays for it, or show it how with --demos."
    )


def _no_better(figures: Row, random: Row, step: int) -> str | None:
    if _is_better(figures, random):
        return None
    advice = "Check what it sees with `retrorig preview`, then try easier states or a lower --lr."
    if step < _LONG_WHILE_STEPS:
        advice = f"Train for longer: {step:,} steps are few."
    return f"It is no better than random play, as far as these episodes can tell. {advice}"


def _one_move(figures: Row) -> str | None:
    if figures.get("action_variety", math.inf) < _ONE_ACTION_VARIETY:
        return (
            "It plays one move only, whatever it sees. Check what it sees with `retrorig preview`, "
            "and explore for longer with a higher --epsilon-decay-steps."
        )
    if move := (figures.get("behaviour") or {}).get("lives_on"):
        return (
            f"It lives on one move, {move}, which an opponent can learn to punish. Train it on "
            "harder levels and more opponents, or with --self-play."
        )
    return None


def _only_time_outs(episodes: Sequence[Row]) -> str | None:
    if len(episodes) < _FEWEST_EPISODES:
        return None
    if all(row["ending"] in _OUT_OF_TIME for row in episodes):
        return (
            f"Episodes only ever time out: none of {len(episodes):,} reached an ending. Raise "
            "--max-episode-steps, or watch a replay to see whether the game is stuck or its "
            "scenario has no ending."
        )
    if all(row.get("finish") == "time-out" for row in episodes):
        return (
            f"Fights only ever time out: none of {len(episodes):,} ended in a knock-out. If the "
            "agent is running away, lower --taken-weight."
        )
    return None


def _runaway_values(log: Logs, episodes: Sequence[Row]) -> str | None:
    values = [row["q"] for row in log.metrics if row.get("q") is not None]
    if not values:
        return None
    returns = (abs(_paid(row)) for row in episodes)
    bound = 10 * max(1, max(returns, default=math.inf))
    if log.settings.get("clip_rewards") and (gamma := log.settings.get("gamma", 1)) < 1:
        bound = 10 / (1 - gamma)
    latest, halfway = abs(values[-1]), abs(values[len(values) // 2])
    if math.isfinite(latest) and (latest <= bound or latest < halfway):
        return None
    return (
        f"Its values grow without bound: they have reached {values[-1]:.3g}, which no rewards of "
        "this game add up to. Start again with a lower --lr or --gamma, or a longer "
        "--target-update-interval."
    )


def _no_gain(log: Logs, episodes: Sequence[Row]) -> str | None:
    """Compare the last third of the run with the third before it."""
    step = log.metrics[-1]["step"] if log.metrics else 0
    if step - (since := step // 3) < _LONG_WHILE_STEPS:
        return None
    middle, last = (_between(log, episodes, start, start + since) for start in (since, 2 * since))
    if not (middle and last) or _is_better(last, middle, errors=0.5):
        return None
    if (last["win_rate"] or 0) >= _SOLVED_WIN_RATE:
        return None
    advice = "It may have learned all that it can here: try a lower --lr, or a larger --network."
    if _is_better(middle, last):
        advice = "It has got worse: use --checkpoint best, and try a lower --lr."
    return f"There has been no gain for a long while, since about step {since:,}. {advice}"


def _between(log: Logs, episodes: Sequence[Row], start: int, end: int) -> Row | None:
    """Return the figures of a span of steps, if there are enough whose task stayed the same."""
    end += 2  # A third is rounded down.
    rows = [r for r in log.evaluations if r.get("source") == "train" and start < r["step"] <= end]
    is_steady = len(log.settings.get("states", ())) <= 1 and trains_as_evaluated(log.settings)
    played = [row for row in episodes if start < row["step"] <= end]
    if is_steady and len(played) >= 20 and log.settings.get("matchmaker") != "recording":
        return tallied(played, log.settings.get("win_return"))
    return pooled(rows) if len(rows) > 1 else None
