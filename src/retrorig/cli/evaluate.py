"""retrorig eval"""

import argparse
from typing import Any

from retrorig.cli.output import console, number, print_json, table
from retrorig.cli.parsing import Commands, Options, at_least
from retrorig.config.run import Config


def register(commands: Commands) -> None:
    parser = commands.add("eval", "Play seeded games with a run's agent, or at random.", run)
    parser.add_argument("run", metavar="RUN|random")
    parser.add_argument("--episodes", type=at_least(1), default=10, help="Games per state. [10]")
    parser.add_agent_options()
    parser.add_argument(
        "--epsilon",
        dest="setting:eval_epsilon",
        default=argparse.SUPPRESS,
        metavar="X",
        help="The chance of a random action. [the run's eval_epsilon]",
    )
    parser.add_json()
    own = ("states", "workers", "seed", "device")
    parser.add_settings(Config, "evaluation", (*own, *Config.sections()["env"].leaves()))


def run(options: Options) -> None:
    from retrorig.training.agent import open_agent
    from retrorig.training.evaluate import play_games, summarise

    agent = open_agent(options.run, options.checkpoint, options.settings, options.trust_code)
    config = agent.config
    with agent.open_pool(min(config.workers, options.episodes * len(config.states or "1"))) as pool:
        states = pool.load_states(config.states)
        games = play_games(
            pool, agent.policy, states, options.episodes, config.eval_epsilon, config.seed
        )
    summary = summarise(games)
    if options.json:
        print_json(summary)
    else:
        _print_table(summary)


def _print_table(summary: dict[str, Any]) -> None:
    named = list(summary["states"].items())
    if len(named) > 1:
        named.append(("all", summary))
    rows = [
        (
            name,
            row["episodes"],
            number(row["win_rate"], ".0%"),
            f"{number(row['mean_return'])} ± {number(row['std_return'])}",
            number(row["mean_steps"], ".0f"),
        )
        for name, row in named
    ]
    console().print(table(("state", "games", "won", "return", "steps"), rows))
