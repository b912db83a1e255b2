"""A run's latest round robin, for the page."""

import warnings
from typing import Any

from retrorig.errors import InputError
from retrorig.report.charts import Line, colours, rating_chart
from retrorig.report.tables import standings_table
from retrorig.selfplay.ratings import Standings
from retrorig.store.run import Run


def league_section(run: Run) -> dict[str, Any] | None:
    if not run.standings.exists():
        return None
    try:
        standings = Standings.read(run.standings)
    except InputError as error:
        warnings.warn(f"The report lacks the ratings. {error}", stacklevel=1)
        return None
    ratings = standings.ratings
    by_run = dict[str, list[tuple[int, float, float]]]()
    for name, (run_name, step) in standings.origins.items():
        by_run.setdefault(run_name, []).append((step, *ratings[name]))
    legend = dict(zip(by_run, colours(len(by_run)), strict=True))
    lines = []
    for name, points in by_run.items():
        steps, values, margins = zip(*sorted(points), strict=True)
        lines.append((Line(legend[name], steps, values), margins))
    anchors = {
        name: rating for name, (rating, _) in ratings.items() if name not in standings.origins
    }
    return {
        "charts": {"Ratings over time": rating_chart(lines, anchors)},
        "legend": legend,
        "table": standings_table(standings),
    }
