"""retrorig states"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retrorig.cli.output import console, print_json, table
from retrorig.cli.parsing import Commands, Options, Parser, at_least, user_path
from retrorig.config.matchups import CHOOSERS
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.records import State

if TYPE_CHECKING:
    from retrorig.games.catalog import Game


def register(commands: Commands) -> None:
    states = commands.add("states", "Look at and make save states.").add_commands()

    def add(name: str, summary: str, run: Any, writes: bool = True) -> Parser:
        parser = states.add(name, summary, run)
        parser.add_argument("--game", help="By default it is worked out from the state.")
        if writes:
            parser.add_argument("--force", action="store_true", help="Replace existing states.")
        parser.add_json()
        return parser

    parser = add("list", "List a game's states.", list_states, writes=False)
    parser.add_argument("named_game", nargs="?", metavar="GAME", help="[every game that is ready]")
    parser.add_settings((*CHOOSERS, "side"))
    add("show", "Read a state's game and fighters.", show, writes=False).add_argument(
        "state", help="A name or a path."
    )
    parser = add("import", "Check states and copy them into your store.", import_states)
    parser.add_argument("paths", nargs="+", type=user_path, metavar="PATH", help="Files, folders.")
    parser = add("derive", "Write a state with another difficulty.", derive)
    parser.add_argument("state", metavar="SRC", help="A name or a path.")
    parser.add_argument("--difficulty", type=at_least(1), required=True, help="From 1.")
    parser.add_argument("--out", type=user_path, required=True, metavar="FILE", help="To write.")

    parser = add("capture", "Save new states from play.", capture)
    parser.add_argument("--state", help="Where to start; power-on is one. [the game's own]")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--inputs", help='Buttons, such as "N*60, START, 2:START, N*120".')
    source.add_argument("--script", type=user_path, help="A file of such inputs.")
    source.add_argument("--policy", metavar="RUN|random", help="Save at each new opponent.")
    source.add_argument("--replay", type=user_path, metavar="FILE", help="A .bk2 replay.")
    parser.add_argument("--frame", type=at_least(0), help="Of the replay. [its last]")
    parser.add_after_reset()
    parser.add_argument(
        "--picture", type=user_path, metavar="X.png", help="Draw the screen that is captured."
    )
    parser.add_argument("--attempts", type=at_least(1), default=20, help="Tries per opponent. [20]")
    parser.add_agent_options()
    parser.add_argument(
        "--out", type=user_path, required=True, help="The state to write; with --policy, a folder."
    )


def _fighter(player: dict[str, Any] | None) -> str:
    if not player:
        return ""
    who = "pad" if player["human"] else "CPU"
    won = "" if player["rounds_won"] is None else f", won {player['rounds_won']}"
    return f"{player['character']} ({who}), health {player['health']}{won}"


def list_states(options: Options) -> None:
    from retrorig.authoring import state_files as states
    from retrorig.games.catalog import find_game

    name = options.game or options.named_game
    games = [find_game(name)] if name else states.games_with_states()
    if options.settings:
        wanted = Config(**options.settings)
        rows = states.list_fitting(games, wanted.matchup, wanted.env.fight.side)
    else:
        rows = [row for game in games for row in states.list_states(game)]
    if options.json:
        print_json({"states": rows})
        return
    cells = [
        (row["game"], row["name"], row.get("difficulty") or "")
        + (("unusable", "") if "error" in row else (_fighter(row["p1"]), _fighter(row["p2"])))
        for row in rows
    ]
    console().print(table(("game", "state", "difficulty", "player 1", "player 2"), cells))
    for row in rows:
        if "error" in row:
            print(f"warning: {row['error']}", file=sys.stderr)


def show(options: Options) -> None:
    from retrorig.authoring.state_files import describe, locate

    found = describe(*locate(options.state, options.game))
    if options.json:
        print_json(found)
        return
    for key, value in found.items():
        if value is not None:
            print(f"{key:16}{_fighter(value) if isinstance(value, dict) else value}")


def _report(options: Options, paths: list[Any]) -> None:
    if options.json:
        print_json({"written": [str(path) for path in paths]})
    else:
        print("".join(f"Wrote {path}\n" for path in paths), end="")


def import_states(options: Options) -> None:
    from retrorig.authoring.state_files import import_state

    written, faults = [], []
    for path in options.paths:
        inside = sorted(p for p in path.rglob("*") if p.name.endswith((".state", ".state.gz")))
        for file in inside or [path]:
            try:
                written.append(import_state(file, options.game, options.force))
            except InputError as error:
                faults.append(str(error))
    _report(options, written)
    if faults:
        raise InputError("\n".join(faults))


def derive(options: Options) -> None:
    from retrorig.authoring.state_files import locate
    from retrorig.tasks.state_library import StateLibrary

    game, state = locate(options.state, options.game)
    derived = StateLibrary(game).derive(state, options.difficulty)
    _report(options, [_write(options, game, derived)])


def _write(options: Options, game: "Game", state: State) -> Path:
    from retrorig.games.states import write_state

    notes = {"is_output": True, "two_players": state.two_players}
    return write_state(options.out, state.payload, game, options.force, **notes)


def capture(options: Options) -> None:
    from retrorig.authoring.capture import after_script, from_replay, picture_of
    from retrorig.authoring.state_files import locate_start
    from retrorig.files import read_text, write_bytes
    from retrorig.store.outputs import PNG, checked_output

    picture = options.picture and checked_output(options.picture, PNG)
    if options.policy and picture:
        raise InputError(
            "--picture draws one state, and --policy saves several. Draw those with "
            "`retrorig ram search --at STATE any --plot X.png`."
        )
    if options.policy:
        _capture_ladder(options)
        return
    if options.replay:
        game, captured = from_replay(
            options.replay, options.frame, options.game, options.after_reset
        )
    else:
        game, state = locate_start(options.state, options.game)
        script = read_text(options.script) if options.script else options.inputs
        captured = after_script(game, state, script)
    written = [_write(options, game, captured)]
    if picture:
        write_bytes(picture, picture_of(game, captured))
        written.append(picture)
    _report(options, written)


def _capture_ladder(options: Options) -> None:
    from retrorig.authoring.capture import climb
    from retrorig.evaluation.trained import open_agent
    from retrorig.games.catalog import find_game
    from retrorig.games.states import write_state

    stated = {"game": options.game, "states": options.state, "episode": "ladder"}
    settings = {name: value for name, value in stated.items() if value}
    agent = open_agent(options.policy, options.checkpoint, settings, options.trust_code)
    game = find_game(agent.config.env.game)
    written = []
    try:
        for state in climb(agent, options.attempts):
            path = options.out / f"{state.name}.state"
            written.append(write_state(path, state.payload, game, options.force, is_output=True))
    finally:
        _report(options, written)
