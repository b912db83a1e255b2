"""retrorig games, and retrorig roms import"""

import shlex
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from retrorig.cli.output import console, print_json, table
from retrorig.cli.parsing import Commands, Options, user_path
from retrorig.errors import InputError

if TYPE_CHECKING:
    from retrorig.games.catalog import Game


def register(commands: Commands) -> None:
    parser = commands.add("games", "List the games that are ready to run.", list_games)
    parser.add_argument("--all", action="store_true", help="Include games that lack their ROM.")
    parser.add_argument("--fighters", action="store_true", help="All fighters, with a ROM or not.")
    parser.add_json()
    roms = commands.add("roms", "Manage ROMs.").add_commands()
    parser = roms.add("import", "Import ROMs from files, folders and zips.", import_roms)
    parser.add_argument(
        "paths", nargs="*", type=user_path, metavar="PATH", help="Files, folders, zips."
    )
    parser.add_argument("--atari", action="store_true", help="Take the matching ROMs of ale-py.")
    parser.add_json()
    parser = commands.add("integrate", "Make a game of a ROM that stable-retro lacks.", integrate)
    parser.add_argument("rom", type=user_path, metavar="ROM", help="A file, or a zip of one.")
    parser.add_argument("--name", required=True, metavar="Title-Console", help="As Zoop-Genesis.")
    parser.add_argument("--out", type=user_path, help="Where to make its folder. [your store]")
    parser.add_json()


def integrate(options: Options) -> None:
    from retrorig.authoring.new_game import integrate
    from retrorig.games.actions import pad_note

    game = integrate(options.rom, options.name, options.out)
    folder = game.folders[0]
    named = shlex.quote(str(game.custom_folder or game.name))
    if options.json:
        print_json({"game": game.name, "folder": str(folder)})
        return
    if note := pad_note(game):
        print(f"Note: {note}.")
    print(
        f"{game.name} boots. Its folder is {folder}\nIt has no reward yet. Next:\n"
        f"  pass any menus:     retrorig states capture --game {named} --inputs 'START, N*300' "
        f"--picture start.png --force --out {shlex.quote(str(folder / 'Start.state'))}\n"
        f"  record some play:   retrorig eval random --game {named} --episodes 1 "
        "--max-episode-steps 500 --out replays\n"
        "  look at the replay: retrorig ram search --replay replays/FILE --plot moments.png\n"
        "  find the score:     retrorig ram search --replay replays/FILE --at FRAME SCORE "
        "--at FRAME SCORE --save score --reward 1\n"
        f"  train:              retrorig train --game {named}"
    )


def list_games(options: Options) -> None:
    from retrorig.games.catalog import all_games
    from retrorig.games.states import state_files

    games = [game for _, game in sorted(all_games().items())]
    rows: list[dict[str, Any]] = [
        {
            "game": g.name,
            "ready": bool(g.rom),
            "states": list(state_files(g)),
            "fighter": _fighter(g),
        }
        for g in games
        if options.all or options.fighters or g.rom
    ]
    rows = [row for row in rows if row["fighter"] or not options.fighters]
    if options.json:
        print_json({"games": rows})
        return
    cells = [
        (
            row["game"],
            "yes" if row["ready"] else "no",
            row["fighter"] or "",
            " ".join(row["states"]),
        )
        for row in rows
    ]
    console().print(table(("game", "ROM", "fighter", "states"), cells))
    if not (options.all or options.fighters):
        print(
            f"{len(games) - len(rows)} more (--all, --fighters) need their ROM: "
            "retrorig roms import PATH"
        )


def _fighter(game: "Game") -> str | None:
    """Say how far a game's rules are confirmed, if it has any."""
    from retrorig.games.profiles import read_profile

    if not game.core:
        return None
    try:
        rules = read_profile(game).fight
    except InputError:  # The reason is given to whoever names the game.
        return "faulty profile"
    return rules.evidence if rules else None


def import_roms(options: Options) -> None:
    from retrorig.games import roms
    from retrorig.games.catalog import find_game, store
    from retrorig.roster.making import make_first_states

    if not options.paths and not options.atari:
        raise InputError("Name the files, folders or zips to import, or give --atari.")
    outcomes = []
    for outcome in roms.import_roms(
        [*options.paths, *(roms.atari_roms() if options.atari else ())]
    ):
        outcomes.append(outcome)
        if not options.json:
            said = ". ".join(filter(None, (outcome.game, outcome.reason)))
            print(f"{outcome.status:8} {outcome.file}: {said}")
    found = {outcome.game for outcome in outcomes if outcome.game}
    for name in sorted(found):
        make_first_states(find_game(name))
    if options.json:
        print_json({"store": str(store()), "files": [asdict(outcome) for outcome in outcomes]})
    elif found:
        print(f"Games ready: {len(found)}. Their ROMs are in {store()}")
    skipped = Counter(outcome.cause for outcome in outcomes if outcome.cause)
    if skipped and len(outcomes) > 1 and not options.json:
        causes = ", ".join(f"{count} {cause}" for cause, count in skipped.most_common())
        print(f"Files skipped: {skipped.total()} ({causes}).")
        if options.atari:
            print("Every game of ale-py also plays with no import, as --game ALE/NAME-v5.")
    if not found:
        only = f" {outcomes[0].reason}" if len(outcomes) == 1 else " Each file's reason is above."
        raise InputError(f"No ROM was imported.{only}")
