"""From run folders to the page."""

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from retrorig.files import natural_order
from retrorig.matchmaking.tally import is_win
from retrorig.records import rank
from retrorig.report.charts import Line, binned, colours, line_chart, merged, timeline
from retrorig.report.comparison import Group, Logs, Score, are_evaluated, unlike, verdict
from retrorig.report.league import league_section
from retrorig.report.reading import JOBS
from retrorig.report.results import baseline_groups, result_rows
from retrorig.report.status import status_of
from retrorig.report.tables import (
    Table,
    behaviour_tables,
    evaluation_table,
    matchup_tables,
    settings_rows,
)
from retrorig.store.logs import Row
from retrorig.store.run import Run

_CHARTS = {
    "Return of recent episodes": ("metrics", "mean_return", "step"),
    "The same, by the clock": ("metrics", "mean_return", "minute"),
    "Evaluation: episodes won": ("evaluations", "win_rate", "step"),
    "Evaluation: episodes won, by the clock": ("evaluations", "win_rate", "minute"),
    "Evaluation: return": ("evaluations", "mean_return", "step"),
    "Return that the agent was trained on": ("metrics", "mean_trained_return", "step"),
    "Value that the agent expects": ("metrics", "q", "step"),
    "Loss": ("metrics", "loss", "step"),
    "Epsilon": ("metrics", "epsilon", "step"),
    "Steps a second": ("metrics", "steps_per_second", "step"),
}
_EPISODES_PER_POINT = 10
_MOST_CLIPS = 16
_MOST_SECTIONS = 4


def render(
    folders: Mapping[str, Run], groups: Sequence[Group], changed: Callable[[Run], set[str]]
) -> str:
    """Return the page of some runs, given by name. `changed` names the unfolded settings."""
    logs = [log for group in groups for log in group.runs]
    scores = {log.name: one for g in groups for log, one in zip(g.runs, g.scores, strict=True)}
    hues = colours(len(groups))
    name, first = next(iter(folders.items()))
    suffix = f", on the task of {name}" * bool(unlike(groups))
    baselines = baseline_groups(first, scores[name], suffix)
    played = (row["state"] for log in logs for row in log.episodes)
    states = dict.fromkeys([*(s for log in logs for s in log.settings.get("states", ())), *played])
    palette = dict(zip(states, colours(len(states)), strict=True))
    charts = {title: _chart(groups, hues, *source) for title, source in _CHARTS.items()}
    # Many runs would make a page that nobody can read. Each has a report of its own.
    each = None if len(logs) <= _MOST_SECTIONS else 1
    shown = [(log, hue) for g, hue in zip(groups, hues, strict=True) for log in g.runs[:each]]
    shown = shown[:_MOST_SECTIONS]
    settings = settings_rows([log.settings for log, _ in shown])
    unfolded = {name for log, _ in shown for name in changed(folders[log.name])}
    unfolded |= {name for name, _, differs in settings if differs}
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return templates.get_template("page.html").render(
        count=len(logs),
        verdict=verdict(groups)[1],
        results=result_rows([*groups, *baselines], [*hues, *["#888"] * len(baselines)]),
        evaluated=are_evaluated(logs),
        has_constant=len(baselines) > 1,
        runs=[
            _section(folders[log.name], log, scores[log.name], hue, palette) for log, hue in shown
        ],
        charts={title: chart for title, chart in charts.items() if chart},
        settings=[row for row in settings if row[0] in unfolded],
        defaults=[row for row in settings if row[0] not in unfolded],
    )


def best_episodes(episodes: Iterable[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Return each state's best episode that has a replay; of very many states, an even sample."""
    best: dict[str, dict[str, Any]] = {}
    for row in episodes:
        if row.get("replay", "").endswith(".bk2") and rank(row):
            best[row["state"]] = max(row, best.get(row["state"], row), key=rank)
    names = sorted(best, key=natural_order)
    count = min(len(best), _MOST_CLIPS)
    return {name: best[name] for name in (names[n * len(names) // count] for n in range(count))}


def _embedded(path: Path) -> str | None:
    return base64.b64encode(path.read_bytes()).decode() if path.is_file() else None


def _clips(run: Run, log: Logs) -> list[dict[str, Any]]:
    paths = [(row, run.clip_path(row["replay"])) for row in best_episodes(log.episodes).values()]
    return [
        row | {"video": _embedded(path), "poster": _embedded(path.with_suffix(".png"))}
        for row, path in paths
        if path.is_file()
    ]


def _chart(
    groups: Sequence[Group], hues: Sequence[str], source: str, key: str, unit: str
) -> str | None:
    def line(log: Logs, hue: str) -> Line:
        rows = [
            r for r in getattr(log, source) if r.get("source") != "eval" and r.get(key) is not None
        ]
        steps = [row["step"] for row in rows]
        if unit == "minute":
            known = [0, *(row["step"] for row in log.metrics)]
            steps = np.interp(steps, known, [0, *(r["seconds"] / 60 for r in log.metrics)]).tolist()
        return Line(hue, steps, [row[key] for row in rows])

    lines = ([line(log, hue) for log in g.runs] for g, hue in zip(groups, hues, strict=True))
    drawn = ([one for one in own if one.steps] for own in lines)
    return line_chart([merged(own) for own in drawn if own], key == "win_rate", unit)


def _matchups(evaluations: Sequence[Row]) -> dict[str, tuple[Row, Table]]:
    """Return the fullest table of ladders and of match-ups of the last agent, with its source."""
    last = max((row["step"] for row in evaluations), default=0)
    final = [row for row in evaluations if row["step"] == last]
    final.sort(key=lambda row: (len(row.get("matchups", ())), row["episodes"]))
    return {title: (row, table) for row in final for title, table in matchup_tables(row).items()}


def _section(
    run: Run, log: Logs, score: Score | None, colour: str, palette: dict[str, str]
) -> dict[str, Any]:
    by_state: dict[str, list[dict[str, Any]]] = {}
    for row in log.episodes:
        if row["ending"] != "cut":
            by_state.setdefault(row["state"], []).append(row)
    win_return = log.settings.get("win_return")
    judged = bool(log.episodes) and is_win(log.episodes[0], win_return) is not None
    lines = [
        binned(
            palette[state],
            [row["step"] for row in rows],
            [bool(is_win(row, win_return)) if judged else row["return"] for row in rows],
            min(30, max(2, len(rows) // _EPISODES_PER_POINT)),
        )
        for state, rows in by_state.items()
    ]
    index = {state: number for number, state in enumerate(palette)}
    episodes = [(row["step"], row["worker"], index[row["state"]]) for row in log.episodes]
    workers = 1 + max((worker for _, worker, _ in episodes), default=0)
    charts = {
        "Episodes won, by state" if judged else "Return, by state": line_chart(lines, judged),
        "Who played what": episodes and timeline(episodes, list(palette.values()), workers),
    }
    played = {row["state"] for row in log.episodes}
    evaluation = log.evaluations[-1] if log.evaluations else None
    status = status_of(run, log, score.figures if score else None)
    behaviour = evaluation and evaluation.get("behaviour")
    return {
        "name": log.name,
        "colour": colour,
        "settings": log.settings,
        "end": log.metrics[-1] if log.metrics else None,
        "spent": {job: sum(row.get(f"seconds_{job}", 0) for row in log.metrics) for job in JOBS},
        "charts": {title: chart for title, chart in charts.items() if chart},
        "legend": {state: colour for state, colour in palette.items() if state in played},
        "clips": _clips(run, log),
        "preview": _embedded(run.preview_path),
        "league": league_section(run),
        "evaluation": evaluation,
        "table": evaluation and evaluation_table(evaluation),
        "status": status,
        "matchups": _matchups(log.evaluations),
        "behaviour": behaviour_tables(behaviour) if behaviour else {},
    }
