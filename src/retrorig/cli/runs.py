"""retrorig assign, and retrorig report"""

from pathlib import Path

from retrorig.cli.output import print_json
from retrorig.cli.parsing import Commands, Options, at_least, user_path
from retrorig.runs import Run


def register(commands: Commands) -> None:
    parser = commands.add("assign", "Pin a worker of a run in progress to a state.", assign)
    parser.add_argument("run", metavar="RUN", help="The run's folder.")
    parser.add_argument("--worker", type=at_least(0), required=True, metavar="I", help="From 0.")
    wish = parser.add_mutually_exclusive_group(required=True)
    wish.add_argument("--state", metavar="S", help="Any state of the game.")
    wish.add_argument("--release", action="store_true", help="Hand it back to the matchmaker.")
    parser.add_argument("--now", action="store_true", help="Cut its current episode short.")
    parser.add_json()

    parser = commands.add("report", "Write one HTML page about a run, or compare several.", report)
    parser.add_argument("runs", nargs="+", metavar="RUN", help="Run folders.")
    parser.add_argument(
        "--out", type=user_path, help="The page. [RUN/report.html, or ./report.html]"
    )
    parser.add_argument(
        "--no-videos", dest="videos", action="store_false", help="Make no new videos."
    )
    parser.add_json()


def assign(options: Options) -> None:
    from retrorig.training.pins import assign

    answer = assign(Run.open(options.run), options.worker, options.state, options.now)
    if options.json:
        print_json(answer)
        return
    what = "is pinned to" if answer["pinned"] else "is released, and plays"
    when = "now" if answer["now"] else "its next episode"
    print(f"Worker {answer['worker']} {what} {answer['state']} from {when} on.")


def report(options: Options) -> None:
    runs = [Run.open(path) for path in options.runs]
    from retrorig.report.clips import make_clips
    from retrorig.report.page import write_report

    out = options.out or (runs[0].report if len(runs) == 1 else Path("report.html"))
    for run in runs if options.videos else ():
        make_clips(run)
    write_report(runs, out)
    if options.json:
        print_json({"report": str(out)})
    else:
        print(f"Wrote {out}")
