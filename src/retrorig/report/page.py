"""From run folders to the page."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from retrorig.files import natural_order, write_bytes
from retrorig.matchmaking.tally import is_win
from retrorig.records import rank
from retrorig.report.charts import Line, binned, colours, line_chart, merged, timeline
from retrorig.report.comparison import Group, Logs, are_evaluated, ranked, verdict
from retrorig.report.league import league_section
from retrorig.report.reading import JOBS, read_logs
from retrorig.report.results import baseline_groups, result_rows
from retrorig.report.tables import behaviour_tables, evaluation_table, settings_rows
from retrorig.store.run import Run

_CHARTS = {
    "Return of recent episodes": ("metrics", "mean_return", "step"),
    "The same, by the clock": ("metrics", "mean_return", "minute"),
    "Evaluation: episodes won": ("evaluations", "win_rate", "step"),
    "Evaluation: episodes won, by the clock": ("evaluations", "win_rate", "minute"),
    "Evaluation: return": ("evaluations", "mean_return", "step"),
    "Return that the agent was trained on": ("metrics", "mean_trained_return", "step"),
    "Loss": ("metrics", "loss", "step"),
    "Epsilon": ("metrics", "epsilon", "step"),
    "Steps a second": ("metrics", "steps_per_second", "step"),
}
_EPISODES_PER_POINT = 10
_MOST_CLIPS = 16
_MOST_SECTIONS = 4


def write_report(
    runs: Sequence[Run], out: Path, swept: Mapping[Path, float] | None = None
) -> list[Group]:
    """Write the page, and return the runs' groups, best first."""
    logs = read_logs(runs, swept)
    names = [log.name for log in logs]
    groups, baselines = ranked(logs), baseline_groups(runs)
    hues, folders = colours(len(groups)), dict(zip(names, runs, strict=True))
    played = (row["state"] for log in logs for row in log.episodes)
    states = dict.fromkeys([*(s for log in logs for s in log.settings.get("states", ())), *played])
    palette = dict(zip(states, colours(len(states)), strict=True))
    charts = {title: _chart(groups, hues, *source) for title, source in _CHARTS.items()}
    # Many runs would make a page that nobody can read. Each has a report of its own.
    each = None if len(runs) <= _MOST_SECTIONS else 1
    shown = [(log, hue) for g, hue in zip(groups, hues, strict=True) for log in g.runs[:each]]
    shown = shown[:_MOST_SECTIONS]
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = templates.get_template("page.html").render(
        count=len(runs),
        verdict=verdict(groups)[1],
        results=result_rows([*groups, *baselines], [*hues, *["#888"] * len(baselines)]),
        evaluated=are_evaluated(logs),
        has_baselines=bool(baselines),
        runs=[_section(folders[log.name], log, hue, palette) for log, hue in shown],
        charts={title: chart for title, chart in charts.items() if chart},
        settings=settings_rows([log.settings for log, _ in shown]),
    )
    write_bytes(out, page.encode())
    return groups


def best_episodes(episodes: Iterable[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each state's best episode that has a replay; of very many states, an even sample."""
    best: dict[str, dict[str, Any]] = {}
    for row in episodes:
        if row.get("replay", "").endswith(".bk2") and rank(row):
            best[row["state"]] = max(row, best.get(row["state"], row), key=rank)
    names, count = sorted(best, key=natural_order), min(len(best), _MOST_CLIPS)
    return {name: best[name] for name in (names[n * len(names) // count] for n in range(count))}


def _clips(run: Run, log: Logs) -> list[dict[str, Any]]:
    paths = [(g, run.clip_path(g["replay"])) for g in best_episodes(log.episodes).values()]
    return [
        g | {"video": base64.b64encode(p.read_bytes()).decode()} for g, p in paths if p.is_file()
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


def _section(run: Run, log: Logs, colour: str, palette: dict[str, str]) -> dict[str, Any]:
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
    preview = run.preview_path
    evaluation = log.evaluations[-1] if log.evaluations else None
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
        "preview": preview.is_file() and base64.b64encode(preview.read_bytes()).decode(),
        "league": league_section(run),
        "evaluation": evaluation,
        "table": evaluation and evaluation_table(evaluation),
        "lives_on": behaviour and behaviour["lives_on"],
        "behaviour": behaviour_tables(behaviour) if behaviour else {},
    }
