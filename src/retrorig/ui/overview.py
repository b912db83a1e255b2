"""A run so far, read from its logs, as the page shows it."""

import math
import shlex
from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from retrorig.config.run import STOPS, Config
from retrorig.files import natural_order
from retrorig.matchmaking.tally import Tally, is_win
from retrorig.report.comparison import Logs
from retrorig.report.reading import read_logs
from retrorig.report.status import status_of
from retrorig.report.tables import matchup_tables
from retrorig.store.logs import Row
from retrorig.store.run import FAILED, KILLED, Run

_MOST_POINTS = 300
_RECENT_RESULTS = 10
_RECENT_EVENTS = 8
_CURVES = {"loss": "Loss", "q": "Value", "epsilon": "Epsilon", "steps_per_second": "Steps a second"}
_ENDINGS = {
    "steps": "has finished its steps",
    "minutes": "has finished its minutes",
    "target_return": "has reached its target return",
    "request": "was stopped from the page, with a checkpoint",
    "stop_when": "was stopped by its stop_when",
    KILLED: "was killed. What it learned after its last checkpoint is lost",
    FAILED: "ended with an error, which its terminal shows",
    "": "is not training now",
}
_EVENTS = {
    "pin": "worker {worker} was pinned to {state}",
    "release": "worker {worker} was released",
    "resume": "the run was resumed",
    "change": "its settings were changed",
    "exploiter": "an exploiter joined the league",
    "worker replaced": "worker {worker} failed and was replaced",
}


def ending(run: Run) -> dict[str, str] | None:
    """Say why a run is not training and how to go on, or return None while it trains."""
    if run.in_progress:
        return None
    stop = run.last_stop
    words = ["retrorig", "resume", str(run.given_path)]
    words += ["--minutes", "10"] * (stop in (*STOPS, ""))
    words += ["--trust-code"] * bool(run.config(trust_code=True).code_names())
    said = _ENDINGS.get(stop, f"was stopped by {stop}, with a checkpoint")
    return {"text": f"The run {said}.", "command": shlex.join(words)}


def overview(run: Run) -> dict[str, Any]:
    config = run.config(trust_code=True)
    (log,) = read_logs([run])
    metrics = log.metrics
    status = status_of(run, log)
    episodes = [row for row in log.episodes if row.get("ending") != "cut"]
    last = metrics[-1] if metrics else {}
    return {
        "step": last.get("step", 0),
        "seconds": last.get("seconds", 0),
        "steps_per_second": last.get("steps_per_second"),
        "episodes": len(episodes),
        "stop_steps": config.steps,
        "stop_seconds": config.minutes and 60 * config.minutes,
        "result": status.result,
        "problems": status.problems,
        "can_compare": status.score is not None and not run.baselines.exists(),
        "workers": _workers(config, episodes),
        "curves": _curves(config, log, episodes),
        "tables": _evaluated(log) | {"In training, by state": _by_state(config, episodes)},
        "events": _events(run),
    }


def _workers(config: Config, episodes: Sequence[Row]) -> list[dict[str, Any]]:
    recent: dict[int, deque[Row]] = defaultdict(lambda: deque(maxlen=_RECENT_RESULTS))
    for row in episodes:
        recent[row["worker"]].append(row)
    win_return = config.matchmaking.win_return
    return [
        {
            "state": recent[worker][-1]["state"] if recent[worker] else "",
            "results": [
                {"won": is_win(row, win_return), "return": _finite(row["return"])}
                for row in recent[worker]
            ],
        }
        for worker in range(config.workers)
    ]


def _finite(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def _line(name: str, rows: Sequence[Row], key: str, smoothing: int = 1) -> dict[str, Any]:
    """Return a figure against steps. Each point is the mean of at least `smoothing` rows so far."""
    points = [(row["step"], y) for row in rows if (y := _finite(row.get(key))) is not None]
    stride = math.ceil(len(points) / _MOST_POINTS) or 1
    ends = range(len(points), 0, -stride)[::-1]
    groups = [points[max(0, end - max(stride, smoothing)) : end] for end in ends]
    return {
        "name": name,
        "x": [group[-1][0] for group in groups],
        "y": [fmean(y for _, y in group) for group in groups],
    }


def _curves(config: Config, log: Logs, episodes: Sequence[Row]) -> list[dict[str, Any]]:
    metrics = log.metrics
    evaluations = [row for row in log.evaluations if row.get("source") == "train"]
    win_return = config.matchmaking.win_return
    wins = [{"step": row["step"], "won": is_win(row, win_return)} for row in episodes]
    lines = {
        "Return": [
            _line("training", metrics, "mean_return"),
            _line("evaluation", evaluations, "mean_return"),
        ],
        "Share won": [
            _line("training", wins, "won", config.recent_episodes),
            _line("evaluation", evaluations, "win_rate"),
        ],
        **{title: [_line("training", metrics, key)] for key, title in _CURVES.items()},
    }
    return [
        {"title": title, "lines": drawn}
        for title, each in lines.items()
        if (drawn := [line for line in each if line["x"]])
    ]


def _evaluated(log: Logs) -> dict[str, list[list[str]]]:
    """Return the ladders and match-ups of the latest evaluation that has any, by title."""
    for row in reversed(log.own_evaluations):
        if tables := matchup_tables(row):
            at = f"at step {row['step']:,}"
            return {f"{title}, {at}": [heads, *rows] for title, (heads, rows) in tables.items()}
    return {}


def _by_state(config: Config, episodes: Sequence[Row]) -> list[list[str]]:
    tally = Tally(config.recent_episodes, config.matchmaking.win_return)
    for row in episodes:
        tally.note(row["state"], row)
    rows = [["state", "episodes", "won lately", "return lately"]]
    for state in sorted(tally.figures, key=natural_order):
        figures = tally.figures[state]
        won = "-" if figures["win_rate"] is None else f"{figures['win_rate']:.0%}"
        rows.append([state, str(figures["games"]), won, f"{figures['mean_return']:.2f}"])
    return rows


def _events(run: Run) -> list[str]:
    rows = [row for row in run.rows("events") if row.get("event") in _EVENTS]
    return [
        f"At step {row['step']:,}, {_EVENTS[row['event']].format_map(defaultdict(str, row))}."
        for row in reversed(rows[-_RECENT_EVENTS:])
    ]
