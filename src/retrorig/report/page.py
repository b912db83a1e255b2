"""From run folders to the page."""

import base64
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from retrorig.errors import InputError
from retrorig.files import natural_order, write_bytes
from retrorig.matchmaking.tally import is_win
from retrorig.records import rank
from retrorig.report.charts import Line, binned, colours, line_chart, timeline
from retrorig.report.league import league_section
from retrorig.report.tables import evaluation_table, settings_rows
from retrorig.runs import Run

_CURVES = {
    "mean_return": "Return of recent episodes",
    "mean_trained_return": "Return that the agent was trained on",
    "loss": "Loss",
    "epsilon": "Epsilon",
    "steps_per_second": "Steps a second",
}
_JOBS = ("acting", "learning", "waiting", "emulating")
_KEYS = {
    "metrics": ("step", "seconds", "games", *_CURVES, *(f"seconds_{job}" for job in _JOBS)),
    "episodes": ("step", "worker", "state", "ending", "return", "won", "replay"),
    "evaluations": None,
}
_EPISODES_PER_POINT = 10
_MOST_CLIPS = 16


@dataclass(frozen=True)
class _Logs:
    run: Run
    name: str
    colour: str
    settings: dict[str, Any]
    metrics: list[dict[str, Any]]
    episodes: list[dict[str, Any]]
    evaluations: list[dict[str, Any]]


def write_report(runs: Sequence[Run], out: Path) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name the HTML file to write.")
    names = [run.path.resolve().name for run in runs]
    if len(set(names)) < len(names):
        names = [str(run.path) for run in runs]
    logs = [
        _Logs(run, name, colour, run.settings(), *(_slim(run, log) for log in _KEYS))
        for run, name, colour in zip(runs, names, colours(len(runs)), strict=True)
    ]
    played = (row["state"] for log in logs for row in log.episodes)
    states = dict.fromkeys([*(s for log in logs for s in log.settings.get("states", ())), *played])
    palette = dict(zip(states, colours(len(states)), strict=True))
    charts = {title: _compare(logs, "metrics", key) for key, title in _CURVES.items()}
    charts["Evaluation: episodes won"] = _compare(logs, "evaluations", "win_rate")
    charts["Evaluation: return"] = _compare(logs, "evaluations", "mean_return")
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = templates.get_template("page.html").render(
        runs=[_section(log, palette) for log in logs],
        charts={title: chart for title, chart in charts.items() if chart},
        settings=settings_rows([log.settings for log in logs]),
    )
    write_bytes(out, page.encode(errors="replace"))


def _slim(run: Run, log: str) -> list[dict[str, Any]]:
    """A long run's rows fit in memory with only the keys that the page shows, and texts shared."""

    def shared(value: Any) -> Any:
        return sys.intern(value) if isinstance(value, str) else value

    return [{k: shared(row[k]) for k in _KEYS[log] or row if k in row} for row in run.rows(log)]


def best_episodes(episodes: Iterable[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each state's best episode that has a replay; of very many states, an even sample."""
    best: dict[str, dict[str, Any]] = {}
    for row in episodes:
        if row.get("replay", "").endswith(".bk2") and rank(row):
            best[row["state"]] = max(row, best.get(row["state"], row), key=rank)
    names, count = sorted(best, key=natural_order), min(len(best), _MOST_CLIPS)
    return {name: best[name] for name in (names[n * len(names) // count] for n in range(count))}


def _clips(log: _Logs) -> list[dict[str, Any]]:
    paths = [(g, log.run.clip_path(g["replay"])) for g in best_episodes(log.episodes).values()]
    return [
        g | {"video": base64.b64encode(p.read_bytes()).decode()} for g, p in paths if p.is_file()
    ]


def _compare(logs: Sequence[_Logs], log_name: str, key: str) -> str | None:
    lines = []
    for log in logs:
        rows = [row for row in getattr(log, log_name) if row.get("source") != "eval"]
        rows = [row for row in rows if row.get(key) is not None]
        lines.append(Line(log.colour, [row["step"] for row in rows], [row[key] for row in rows]))
    return line_chart(lines, shares=key == "win_rate")


def _section(log: _Logs, palette: dict[str, str]) -> dict[str, Any]:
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
    preview = log.run.preview_path
    evaluation = log.evaluations[-1] if log.evaluations else None
    return {
        "name": log.name,
        "colour": log.colour,
        "settings": log.settings,
        "end": log.metrics[-1] if log.metrics else None,
        "spent": {job: sum(row.get(f"seconds_{job}", 0) for row in log.metrics) for job in _JOBS},
        "charts": {title: chart for title, chart in charts.items() if chart},
        "legend": {state: colour for state, colour in palette.items() if state in played},
        "clips": _clips(log),
        "preview": preview.is_file() and base64.b64encode(preview.read_bytes()).decode(),
        "league": league_section(log.run),
        "evaluation": evaluation,
        "table": evaluation and evaluation_table(evaluation),
    }
