"""The first screen of a report, and the same figures as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from retrorig.errors import InputError, check_format
from retrorig.files import read_json, write_bytes
from retrorig.report.comparison import Group, Score, differing, pooled
from retrorig.store.logs import Row
from retrorig.store.run import Run

BASELINES_VERSION = 2
IN_TRAINING = "random_in_training"
"""This baseline is on the states of recent training, for a run that has no evaluation yet."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_baselines(run: Run) -> Row:
    """Return what the trivial players scored. A damaged file counts as none, and is played anew."""
    with suppress(InputError, LookupError, TypeError, ArithmeticError, AttributeError):
        found = read_json(run.baselines)
        check_format(found.get("format_version"), BASELINES_VERSION, run.baselines)
        for name in {"random"} | (found.keys() & {"constant", IN_TRAINING}):
            Score.of(pooled(list(found[name]["states"].values())))
        return found
    return {}


def trains_as_evaluated(settings: Mapping[str, Any]) -> bool:
    """Tell whether training meets the states and opponents that evaluations do."""
    return not any(settings.get(name) for name in ("eval_states", "self_play", "against"))


def baseline_on(found: Row, player: str, figures: Row, settings: Mapping[str, Any]) -> Row | None:
    """Return a trivial player's figures on the same states as a run's, if it has such."""
    names = list(figures.get("states") or figures.get("played", ()))
    is_fair = "states" in figures or trains_as_evaluated(settings)
    if not (baseline := found.get(player if is_fair else f"{player}_in_training")):
        return None
    if not (names and baseline["states"].keys() >= set(names)):
        return baseline if is_fair else None  # Of very many states, it has an even sample.
    episodes = sum(baseline["states"][name]["episodes"] for name in set(names))
    return pooled([baseline["states"][name] for name in names]) | {"episodes": episodes}


def baseline_groups(run: Run, score: Score | None, suffix: str = "") -> list[Group]:
    """Return a run's trivial players, on the states that its own `score` is of."""
    found = read_baselines(run)
    figures = score.figures if score else {}
    action = found.get("constant", {}).get("action")
    return [
        Group(name + suffix, [], [Score.of(baseline)])
        for player, name in (("random", "Random play"), ("constant", f"Always {action}"))
        if (baseline := baseline_on(found, player, figures, run.settings()))
    ]


def result_rows(groups: Sequence[Group], colours: Sequence[str]) -> list[dict[str, Any]]:
    """Return rows, each with a bar for its interval, placed in percent on a shared scale."""
    shown = [(group, colour) for group, colour in zip(groups, colours, strict=True) if group.known]
    ends = [end for group, _ in shown for end in group.interval]
    shares = all(group.known[0].is_share for group, _ in shown)
    least, most = (0, 1) if shares else (min(ends), max(ends))

    def row(group: Group, colour: str) -> dict[str, Any]:
        form = "{:.0%}" if group.known[0].is_share else "{:,.2f}"
        values = (group.mean, *group.interval)
        mean, low, high = map(form.format, values)
        return {
            "name": group.name,
            "colour": colour,
            "seeds": len(group.known) if group.runs else "",
            "score": mean,
            "interval": f"{low} to {high}",
            "places": [100 * (value - least) / (most - least or 1) for value in values],
        }

    return [row(*one) for one in shown]


def run_records(groups: Sequence[Group]) -> list[dict[str, Any]]:
    """Return a record for each run."""
    varied = differing([run for group in groups for run in group.runs])
    return [
        {"rank": rank, "group": group.name, "run": run.name, "seed": run.settings.get("seed")}
        | {key: run.metrics[-1][key] if run.metrics else 0 for key in ("step", "seconds")}
        | {"measure": score and ("win_rate" if score.is_share else "mean_return")}
        | {"score": score and score.mean}
        | {name: run.settings.get(name) for name in varied}
        for rank, group in enumerate(groups, 1)
        for run, score in zip(group.runs, group.scores, strict=True)
    ]


def state_records(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a record for each state of an evaluation."""
    return [
        {"state": name}
        | {key: value for key, value in figures.items() if key != "win_interval"}
        | dict(zip(("win_low", "win_high"), figures["win_interval"] or (None, None), strict=True))
        for name, figures in summary["states"].items()
    ]


def write_csv(path: Path, records: Sequence[dict[str, Any]]) -> None:
    """A spreadsheet would run a text that starts like a formula, so that gets an apostrophe."""

    def cells(values: Iterable[Any]) -> list[Any]:
        return [
            f"'{v}" if isinstance(v, str) and v.lstrip(" ").startswith(_FORMULA_STARTS) else v
            for v in values
        ]

    csv.writer(text := io.StringIO()).writerows(
        map(cells, [records[0], *(r.values() for r in records)])
    )
    write_bytes(path, text.getvalue().encode())
