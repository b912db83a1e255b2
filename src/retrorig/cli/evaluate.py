"""retrorig eval"""

import argparse
from contextlib import suppress
from pathlib import Path

from retrorig.cli.output import console, print_json, table, warn_of_identical
from retrorig.cli.parsing import Commands, Options, at_least
from retrorig.config.run import Config


def register(commands: Commands) -> None:
    parser = commands.add("eval", "Play seeded games with a run's agent, or at random.", run)
    parser.add_argument("run", metavar="RUN|random")
    parser.add_argument("--episodes", type=at_least(1), default=10, help="Games per state. [10]")
    parser.add_agent_options()
    parser.add_argument(
        "--epsilon",
        "--eval-epsilon",
        dest="setting:eval_epsilon",
        default=argparse.SUPPRESS,
        metavar="X",
        help="The chance of a random action. [the run's eval_epsilon]",
    )
    parser.add_argument(
        "--against",
        nargs="+",
        default=[],
        metavar="RUN|random",
        help="Who takes the other side of two-player states; a checkpoint's file will do too.",
    )
    parser.add_recording("RUN/replays, or ./replays")
    parser.add_json()
    own = ("states", "workers", "seed", "device", "win_return")
    parser.add_settings(Config, "evaluation", (*own, *Config.sections()["env"].leaves()))


def run(options: Options) -> None:
    from retrorig.report.tables import evaluation_table
    from retrorig.training.agent import open_agent
    from retrorig.training.evaluate import game_seeds, play_games
    from retrorig.training.rivals import Rival
    from retrorig.training.summary import summarise

    agent = open_agent(options.run, options.checkpoint, options.settings, options.trust_code)
    rivals: list[Rival] = []
    if options.against:
        from retrorig.training.league.guests import challenge

        agent, rivals = challenge(agent, options.against, options.settings)
    config, states = agent.config, agent.states
    seeds = game_seeds(config.seed, options.episodes)
    folder = options.out or (agent.run.replays if agent.run else Path("replays"))
    workers = min(config.workers, len(seeds) * len(states) * max(1, len(rivals)))
    with (
        agent.open_pool(workers, folder if options.record or options.out else None, rivals) as pool,
        console(stderr=True).status("Playing..."),
    ):
        games = play_games(pool, agent.policy, states, seeds, config.eval_epsilon, against=rivals)
    summary = summarise(games, config.matchmaking.win_return)
    if agent.run:
        with suppress(OSError):  # The run may be somebody else's, and not ours to write in.
            agent.run.append(
                "evaluations", {"step": agent.trained_steps, "source": "eval"} | summary
            )
    replays = [game["replay"] for played in games.values() for game in played if "replay" in game]
    if options.json:
        print_json(summary | {"replays": replays})
    else:
        console().print(table(*evaluation_table(summary)))
        if replays:
            print(f"Recorded {len(replays)} games in {folder}")
    warn_of_identical(summary["identical"], summary["episodes"])
