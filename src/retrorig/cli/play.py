"""retrorig play, and retrorig watch"""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from retrorig.cli.parsing import Commands, Options, Parser, at_least, user_path
from retrorig.config.matchups import CHOOSERS, MatchupConfig
from retrorig.errors import InputError
from retrorig.records import RANDOM
from retrorig.ui.strength import STRENGTHS, Strength

if TYPE_CHECKING:
    from retrorig.ui.window import Window

_say = partial(print, flush=True)


def register(commands: Commands) -> None:
    parser = commands.add("play", "Play a game yourself, or fight an agent.", play)
    parser.add_argument("named_game", nargs="?", metavar="GAME", help="The same as --game.")
    parser.add_argument("--game", help="By default it is worked out from the state, or is Dojo.")
    parser.add_argument("--state", help="Where to start; power-on is one. [the game's own]")
    parser.add_argument("--against", metavar="RUN|random", help="Needs a two-player state.")
    parser.add_argument(
        "--side", choices=("left", "right"), help="Your side. [right against an agent]"
    )
    parser.add_argument(
        "--strength",
        choices=STRENGTHS,
        help="The agent's: human has a person's reaction time, and follow keeps level. [full]",
    )
    _add_shared(parser)
    parser.add_settings(CHOOSERS)

    parser = commands.add("watch", "Watch a run's agent play at true speed.", watch)
    parser.add_argument("run", metavar="RUN|random", help="A run's folder, or random play.")
    _add_shared(parser)
    parser.add_settings(("game", "states", *CHOOSERS, "side", "seed", "eval_epsilon", "episode"))


def _add_shared(parser: Parser) -> None:
    parser.add_argument("--episodes", type=at_least(1), help="Stop after the agent's Nth episode.")
    parser.add_argument(
        "--scale", type=int, choices=range(1, 9), default=3, metavar="N", help="Zoom. [3]"
    )
    parser.add_argument("--record", action="store_true", help="Keep replays.")
    parser.add_argument(
        "--out", type=user_path, default=Path("replays"), help="Where replays go. [replays]"
    )
    parser.add_agent_options()


def _folder(options: Options) -> Path | None:
    from retrorig.files import make_folder

    return make_folder(options.out) if options.record else None


def _chosen_state(options: Options, named_game: str | None) -> str:
    """Return the first state that fits, where `character` and `side` are the person's.

    An agent keeps a character that it was trained as, if it can.
    """
    from retrorig.authoring.state_files import locate_start
    from retrorig.evaluation.models import is_model_file
    from retrorig.games.profiles import read_profile
    from retrorig.roster.choosing import made_and_chosen
    from retrorig.store.run import Run
    from retrorig.tasks.matchups import read_fight
    from retrorig.tasks.state_library import StateLibrary

    is_run = options.against not in (None, RANDOM) and not is_model_file(options.against)
    run = Run.of_agent(options.against) if is_run else None
    game = locate_start(options.state, named_game or (run.settings()["game"] if run else None))[0]
    among = [options.state] if options.state else []
    side = options.side or ("right" if options.against else "auto")
    humans = 2 if options.against else 1
    fitting = made_and_chosen(game, MatchupConfig(**options.settings), among, side, humans)
    if run and fitting[1:] and (rules := read_profile(game).fight):
        library = StateLibrary(game)
        trained = library.get_all([run.own_state(name) for name in run.settings()["states"]])
        known = {read_fight(rules, state).character for state in trained}
        fitting.sort(
            key=lambda one: read_fight(rules, library.get(one), side).opponent not in known
        )
    return fitting[0]


@contextmanager
def _window(options: Options, agent: str | None, game: str) -> Iterator["Window"]:
    """Open a window, or else offer the page that does the same in a browser."""
    try:
        from retrorig.ui.window import Window

        window = Window(game, options.scale, _say)
    except InputError as error:
        served = ["--game", game] if agent in (None, RANDOM) else [str(agent)]
        command = shlex.join(["retrorig", "ui", *served, *["--trust-code"] * options.trust_code])
        raise InputError(
            f"{error}\nTo play and watch in a browser, on this machine or over SSH, run: {command}"
        ) from None
    with closing(window):
        yield window


def play(options: Options) -> None:
    from retrorig.authoring.state_files import locate_start
    from retrorig.ui import play
    from retrorig.ui.player import open_opponent

    named = options.game or options.named_game
    if options.strength and not options.against:
        raise InputError("--strength is an agent's. Name one with --against, or leave it out.")
    if options.settings or (options.side and not options.against):
        options.state = _chosen_state(options, named)
    if not options.against:
        game, state = locate_start(options.state, named)
        with _window(options, None, str(game.custom_folder or game.name)) as window:
            play.play(window, game, state, _folder(options))
        return
    settings = {"states": options.state or ()} | ({"game": named} if named else {})
    strength: Strength = options.strength or "full"
    agent = open_opponent(
        options.against, options.checkpoint, settings, options.trust_code, options.side, strength
    )
    with _window(options, options.against, agent.game.spec.game) as window:
        play.watch(window, agent, options.episodes, _folder(options), strength)


def watch(options: Options) -> None:
    from retrorig.ui import play
    from retrorig.ui.player import open_current

    agent = open_current(options.run, options.checkpoint, options.settings, options.trust_code)
    with _window(options, options.run, agent.game.spec.game) as window:
        play.watch(window, agent, options.episodes, _folder(options))
