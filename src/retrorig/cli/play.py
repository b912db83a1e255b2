"""retrorig play, and retrorig watch"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from retrorig.cli.parsing import Commands, Options, Parser, at_least, user_path
from retrorig.config.matchups import CHOOSERS, MatchupConfig
from retrorig.records import RANDOM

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
    """Return the first state that fits, where `character` and `side` are the person's."""
    from retrorig.authoring.state_files import locate_start
    from retrorig.roster.choosing import made_and_chosen
    from retrorig.store.run import Run

    if options.against not in (None, RANDOM):
        named_game = named_game or Run.of_agent(options.against).settings()["game"]
    game = locate_start(options.state, named_game)[0]
    among = [options.state] if options.state else []
    side = options.side or ("right" if options.against else "auto")
    humans = 2 if options.against else 1
    return made_and_chosen(game, MatchupConfig(**options.settings), among, side, humans)[0]


def play(options: Options) -> None:
    from retrorig.authoring.state_files import locate_start
    from retrorig.evaluation.trained import open_agent
    from retrorig.tasks.versus import check_two_sided, versus_states
    from retrorig.ui import play

    game = options.game or options.named_game
    if options.settings or (options.side and not options.against):
        options.state = _chosen_state(options, game)
    if not options.against:
        play.play(*locate_start(options.state, game), _folder(options), options.scale, _say)
        return
    agents_side = "right" if options.side == "left" else "left"
    settings = {"states": options.state or (), "side": agents_side, "episode": "match"}
    if game:
        settings["game"] = game
    agent = open_agent(options.against, options.checkpoint, settings, options.trust_code)
    if not options.state:
        check_two_sided(agent.config.env)
        first = versus_states(agent.game, ())[0]
        agent = replace(agent, config=agent.config.replace(states=first.reference))
    play.watch(agent, options.episodes, _folder(options), options.scale, _say, versus=True)


def watch(options: Options) -> None:
    from retrorig.evaluation.trained import open_agent
    from retrorig.ui import play

    agent = open_agent(options.run, options.checkpoint, options.settings, options.trust_code)
    play.watch(agent, options.episodes, _folder(options), options.scale, _say)
