"""retrorig ui"""

from pathlib import Path

from retrorig.cli.parsing import Commands, Options, Parser, at_least, user_path


def register(commands: Commands) -> None:
    parser = commands.add("ui", "See, steer and fight runs on a page in your browser.", run)
    parser.add_argument("runs", nargs="*", metavar="RUN", help="Run folders, or exported agents.")
    parser.add_argument(
        "--game",
        dest="games",
        nargs="+",
        action="extend",
        default=[],
        help="Games to play beside the runs' own. [with no RUN, all that have a ROM]",
    )
    add_port(parser)
    parser.add_argument(
        "--out", type=user_path, default=Path("replays"), help="Where replays go. [replays]"
    )
    parser.add_trust("the runs'")


def add_port(parser: Parser) -> None:
    parser.add_argument(
        "--port", type=at_least(0), default=0, metavar="N", help="The page's port. [any free one]"
    )


def run(options: Options) -> int:
    import asyncio

    from retrorig.ui.address import Address
    from retrorig.ui.served import Served
    from retrorig.ui.server import serve

    served = Served.open(options.runs, options.games, options.out, options.trust_code)
    address = Address.claim(options.port)
    print(f"{address.invitation}\n  to stop: Ctrl-C", flush=True)
    return asyncio.run(serve(served, address))
