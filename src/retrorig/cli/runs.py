"""retrorig report"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from retrorig.cli.output import console, print_json
from retrorig.cli.parsing import Commands, Options, user_path
from retrorig.store.outputs import REPORT, RUNS_CSV, check_apart, checked_output
from retrorig.store.run import Run


def register(commands: Commands) -> None:
    parser = commands.add("report", "Write one HTML page about a run, or compare several.", report)
    parser.add_argument("runs", nargs="+", metavar="RUN", help="Run folders.")
    parser.add_argument(
        "--out", type=user_path, help="The page. [RUN/report.html, or ./report.html]"
    )
    parser.add_argument(
        "--no-videos",
        dest="videos",
        action="store_false",
        help="Play nothing: make no new videos, and no trivial players' scores.",
    )
    parser.add_argument("--csv", type=user_path, metavar="FILE", help="Write a row for each run.")
    parser.add_trust("the first run's")
    parser.add_json()


def compare(
    runs: Sequence[Run],
    out: Path,
    csv: Path | None,
    plays: bool,
    trust_code: bool = False,
    swept: Mapping[Path, float] | None = None,
) -> dict[str, Any]:
    """Write the report of some runs, and return what --json prints."""
    page = checked_output(out, REPORT)
    check_apart(out, csv)
    csv = csv and checked_output(csv, RUNS_CSV)
    from retrorig.report.baselines import make_baselines
    from retrorig.report.clips import make_clips
    from retrorig.report.comparison import verdict
    from retrorig.report.page import write_report
    from retrorig.report.results import run_records, write_csv

    for run in runs if plays else ():
        make_clips(run)
    if plays:
        with console(stderr=True).status("Playing the trivial players..."):
            make_baselines(
                next((run for run in runs if run.baselines.exists()), runs[0]), trust_code
            )
    groups = write_report(runs, page, swept)
    records, (winner, said) = run_records(groups), verdict(groups)
    if csv:
        write_csv(csv, records)
    return {"report": str(out), "winner": winner and winner.name, "verdict": said, "runs": records}


def report(options: Options) -> None:
    runs = list({run.path.resolve(): run for run in map(Run.open, options.runs)}.values())
    out = options.out or (runs[0].report if len(runs) == 1 else Path("report.html"))
    found = compare(runs, out, options.csv, options.videos, options.trust_code)
    if options.json:
        print_json(found)
    else:
        print(f"{found['verdict']}\nWrote {out}".lstrip())
