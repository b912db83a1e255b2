"""retrorig eval"""

import argparse
from contextlib import suppress
from pathlib import Path

from retrorig.cli.output import console, print_json, table, warn_of_identical
from retrorig.cli.parsing import Commands, Options, at_least
from retrorig.config.env import EnvSpec


def register(commands: Commands) -> None:
    parser = commands.add("eval", "Play seeded episodes with a run's agent, or at random.", run)
    parser.add_argument("run", metavar="RUN|random", help="A run's folder, or random play.")
    parser.add_argument("--episodes", type=at_least(1), default=10, help="Episodes per state. [10]")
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
    parser.add_settings((*own, *EnvSpec.leaves()), common=(*own, "game", "episode", "side"))


def run(options: Options) -> None:
    from retrorig.evaluation.episodes import episode_seeds, play_episodes
    from retrorig.evaluation.summary import summarise
    from retrorig.evaluation.trained import open_agent
    from retrorig.report.tables import evaluation_table
    from retrorig.rollout.opponents import Opponent

    agent = open_agent(options.run, options.checkpoint, options.settings, options.trust_code)
    opponents: list[Opponent] = []
    if options.against:
        from retrorig.selfplay.fixed import challenge

        agent, opponents = challenge(agent, options.against, options.settings)
    config, states = agent.config, agent.states
    seeds = episode_seeds(config.seed, options.episodes)
    folder = options.out or (agent.run.replays if agent.run else Path("replays"))
    workers = min(config.workers, len(seeds) * len(states) * max(1, len(opponents)))
    with (
        agent.open_pool(
            workers, folder if options.record or options.out else None, opponents
        ) as pool,
        console(stderr=True).status("Playing..."),
    ):
        results = play_episodes(
            pool, agent.policy, states, seeds, config.eval_epsilon, against=opponents
        )
    summary = summarise(results, config.matchmaking.win_return)
    if agent.run:
        with suppress(OSError):  # The run may be somebody else's, and not ours to write in.
            agent.run.append("evaluations", {"step": agent.steps, "source": "eval"} | summary)
    replays = [one["replay"] for played in results.values() for one in played if "replay" in one]
    if options.json:
        print_json(summary | {"replays": replays})
    else:
        console().print(table(*evaluation_table(summary)))
        if replays:
            print(f"Recorded {len(replays)} episodes in {folder}")
    warn_of_identical(summary["identical"], summary["episodes"])
