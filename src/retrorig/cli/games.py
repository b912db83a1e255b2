"""retrorig games, and retrorig roms import"""

from dataclasses import asdict

from retrorig.cli.output import console, print_json, table
from retrorig.cli.parsing import Commands, Options, user_path
from retrorig.errors import InputError


def register(commands: Commands) -> None:
    parser = commands.add("games", "List the games that are ready to run.", list_games)
    parser.add_argument("--all", action="store_true", help="Include games that lack their ROM.")
    parser.add_json()
    roms = commands.add("roms", "Manage ROMs.").add_commands()
    parser = roms.add("import", "Import ROMs from files, folders and zips.", import_roms)
    parser.add_argument(
        "paths", nargs="*", type=user_path, metavar="PATH", help="Files, folders, zips."
    )
    parser.add_argument("--atari", action="store_true", help="Take the matching ROMs of ale-py.")
    parser.add_json()


def list_games(options: Options) -> None:
    from retrorig.games.catalog import all_games
    from retrorig.games.states import state_files

    games = [game for _, game in sorted(all_games().items())]
    rows = [(g.name, bool(g.rom), list(state_files(g))) for g in games if options.all or g.rom]
    if options.json:
        print_json({"games": [{"game": g, "ready": ready, "states": s} for g, ready, s in rows]})
        return
    cells = [(name, "yes" if ready else "no", " ".join(states)) for name, ready, states in rows]
    console().print(table(("game", "ROM", "states"), cells))
    if not options.all:
        print(f"{len(games) - len(rows)} more (--all) need their ROM: retrorig roms import PATH")


def import_roms(options: Options) -> None:
    from retrorig.games import roms
    from retrorig.games.catalog import store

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
    if options.json:
        print_json({"store": str(store()), "files": [asdict(outcome) for outcome in outcomes]})
    elif found:
        print(f"Games ready: {len(found)}. Their ROMs are in {store()}")
    if not found:
        only = f" {outcomes[0].reason}" if len(outcomes) == 1 else " Each file's reason is above."
        raise InputError(f"No ROM was imported.{only}")
