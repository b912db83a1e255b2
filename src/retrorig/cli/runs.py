"""retrorig status, and retrorig report"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from retrorig.cli.output import console, print_json
from retrorig.cli.parsing import Commands, Options, user_path
from retrorig.store.run import Run

if TYPE_CHECKING:
    from retrorig.report.making import Report


def register(commands: Commands) -> None:
    parser = commands.add("status", "Say whether a run is working, and what to try if not.", status)
    parser.add_argument("run", metavar="RUN", help="The run's folder.")
    parser.add_trust("the run's")
    parser.add_json()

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


def print_report(report: "Report", as_json: bool, **more: Any) -> None:
    if as_json:
        found = {"winner": report.winner, "verdict": report.verdict, "runs": report.runs}
        print_json(more | {"report": str(report.path)} | found)
    else:
        print(f"{report.verdict}\nWrote {report.path}".lstrip())


def report(options: Options) -> None:
    from retrorig.report.making import make_report

    given = {name: getattr(options, name) for name in ("out", "csv", "videos", "trust_code")}
    with console(stderr=True).status("Making the report..."):
        made = make_report(options.runs, **given)
    print_report(made, options.json)


def status(options: Options) -> None:
    run = Run.open(options.run)
    from retrorig.report.baselines import make_baselines
    from retrorig.report.status import run_status

    with console(stderr=True).status("Playing at random, to compare with..."):
        make_baselines(run, trust_code=options.trust_code)
    found = run_status(run)
    if options.json:
        print_json({"run": str(run.path), "training": run.in_progress} | asdict(found))
    else:
        state = "is training, at" if run.in_progress else "stopped at"
        print(f"{run.path} {state} step {found.step:,}.")
        is_fine = found.score is not None and not found.problems
        print(*found.sentences, *["No problem was found."] * is_fine, sep="\n")
