"""retrorig ram search"""

from typing import Any

from retrorig.cli.output import console, print_json, table
from retrorig.cli.parsing import Commands, Options, at_least, user_path

_OTHER_READINGS = 4


def register(commands: Commands) -> None:
    ram = commands.add("ram", "Find a game's variables.").add_commands()
    parser = ram.add("search", "List the places in RAM that fit some clues.", search)
    parser.add_argument(
        "--at",
        nargs=2,
        action="append",
        default=[],
        metavar=("MOMENT", "CLUE"),
        help="A frame of the replay, or a state; and the value there, or any, or how it compares "
        "with the moment before: fell, rose, same or changed. Give it once for each moment.",
    )
    parser.add_argument("--replay", type=user_path, metavar="FILE", help="A .bk2 replay.")
    parser.add_after_reset()
    parser.add_argument("--game", help="By default it is worked out from the replay or the state.")
    parser.add_argument("--types", nargs="+", default=[], help="Such as '>u2'. [all]")
    parser.add_argument(
        "--plot", type=user_path, metavar="X.png", help="Draw the moments and the candidates."
    )
    parser.add_argument("--save", metavar="NAME", help="Write the variable into data.json.")
    parser.add_argument("--pick", type=at_least(1), metavar="N", help="Which, if several fit.")
    parser.add_argument("--reward", type=float, metavar="X", help="Pay X times each change in it.")
    parser.add_argument("--done-at", type=int, metavar="N", help="End an episode at this value.")
    parser.add_argument("--force", action="store_true", help="Replace what the game already has.")
    parser.add_json()


def _told(candidate: dict[str, Any]) -> str:
    return f"{candidate['address']:#x} {candidate['type']}"


def search(options: Options) -> None:
    from retrorig.authoring.ram import search_ram

    names = ("replay", "game", "types", "plot", "save", "pick", "reward", "done_at", "force")
    found = search_ram(
        options.at, **{name: getattr(options, name) for name in (*names, "after_reset")}
    )
    if options.json:
        print_json(found)
        return
    rows = [
        (number, _told(one), *one["values"], ", ".join(map(_told, one["also"][:_OTHER_READINGS])))
        for number, one in enumerate(found["candidates"], 1)
    ]
    if rows:
        console().print(table(("", "place", *map(str, found["moments"]), "also fits as"), rows))
    if any(clue.lower() != "any" for _, clue in options.at):
        print(f"Places that fit: {found['count']:,}")
    if "saved" in found:
        print(f"Saved {_told(found['saved'])} as {options.save}")
    for path in filter(None, (options.plot, *found.get("written", ()))):
        print(f"Wrote {path}")
