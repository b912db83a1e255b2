"""Making a report: `retrorig.make_report`, which is also what `retrorig report` runs."""

import html
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retrorig.errors import InputError
from retrorig.files import write_bytes
from retrorig.report.baselines import make_baselines
from retrorig.report.clips import make_clips
from retrorig.report.comparison import ranked, verdict
from retrorig.report.defaults import changed_settings
from retrorig.report.page import render
from retrorig.report.reading import read_logs
from retrorig.report.results import run_records, write_csv
from retrorig.store.outputs import REPORT, RUNS_CSV, check_apart, checked_output
from retrorig.store.run import Run

AnyPath = str | os.PathLike


@dataclass(frozen=True)
class Report:
    """A page that was written. As a notebook cell's result, it shows itself."""

    path: Path
    winner: str | None
    verdict: str
    runs: list[dict[str, Any]]
    """These are the rows of the CSV file."""
    html: str = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        style = "width:100%;height:80vh;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="{style}"></iframe>'


def make_report(
    *runs: AnyPath | Sequence[AnyPath],
    out: AnyPath | None = None,
    csv: AnyPath | None = None,
    videos: bool = True,
    trust_code: bool = False,
    _swept: Mapping[Path, float] | None = None,
) -> Report:
    """Write one page about a run, or compare several. Without `videos`, nothing is played."""
    paths: list[Any] = [
        one for run in runs for one in (run if isinstance(run, list | tuple) else [run])
    ]
    if not paths or not all(isinstance(path, AnyPath) for path in paths):
        raise InputError(f"Give the folders of one or more runs, not {runs!r:.80}.")
    opened = [Run.open(os.fspath(path)) for path in paths]
    distinct = list({run.path.resolve(): run for run in opened}.values())
    usual = distinct[0].report if len(distinct) == 1 else Path("report.html")
    page = Path(out).expanduser() if out else usual
    checked_output(page, REPORT)
    table = checked_output(Path(csv).expanduser(), RUNS_CSV) if csv else None
    check_apart(page, table)
    if videos:
        for run in distinct:
            make_clips(run)
        make_baselines(distinct[0], constant=True, trust_code=trust_code)
    report = _written(distinct, page, _swept)
    if table:
        write_csv(table, report.runs)
    return report


def write_report(run: Run) -> None:
    """Bring a run's own page up to date, unless a file of the user's has taken its place."""
    try:
        _written([run], run.report, None)
    except InputError as error:
        warnings.warn(f"No report was written. {error}", stacklevel=1)


def _written(runs: Sequence[Run], out: Path, swept: Mapping[Path, float] | None) -> Report:
    target = checked_output(out, REPORT)
    logs = read_logs(runs, swept)
    groups = ranked(logs)
    page = render(
        {log.name: run for log, run in zip(logs, runs, strict=True)}, groups, changed_settings
    )
    write_bytes(target, page.encode())
    winner, said = verdict(groups)
    return Report(out, winner.name if winner else None, said, run_records(groups), page)
