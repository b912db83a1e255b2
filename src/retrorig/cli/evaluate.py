"""retrorig eval"""

from typing import Any

from retrorig.cli.output import console, number, print_json, table
from retrorig.cli.parsing import Commands, Options, at_least
from retrorig.config.run import Config, read_config
from retrorig.errors import InputError
from retrorig.runs import Run


def register(commands: Commands) -> None:
    parser = commands.add("eval", "Play seeded games with a run's agent, or at random.", run)
    parser.add_argument("run", metavar="RUN|random")
    parser.add_argument("--episodes", type=at_least(1), default=10, help="Games per state. [10]")
    parser.add_argument(
        "--checkpoint", default="latest", help="latest, best, a step or a file. [latest]"
    )
    parser.add_argument(
        "--epsilon",
        dest="setting:eval_epsilon",
        metavar="X",
        help="The chance of a random action. [the run's eval_epsilon]",
    )
    parser.add_argument("--trust-code", action="store_true", help="Import the run's wrappers.")
    parser.add_json()
    own = ("states", "workers", "seed", "device")
    parser.add_settings(Config, "evaluation", (*own, *Config.sections()["env"].leaves()))


def run(options: Options) -> None:
    from retrorig.pool.master import WorkerPool
    from retrorig.training.evaluate import play_games, summarise

    settings = {name: value for name, value in options.settings.items() if value is not None}
    policy = network = None
    if options.run == "random":
        config = read_config(flags=settings)
    else:
        from retrorig.agents.devices import pick_device, use_threads
        from retrorig.agents.policy import QPolicy
        from retrorig.training.checkpoint import load_network

        folder = Run.open(options.run)
        config = folder.config(options.trust_code).replace(**{"device": "auto"} | settings)
        path = folder.find_checkpoint(options.checkpoint)
        network = load_network(path, config.learner, pick_device(config.device))
        use_threads(0, config.workers)
        policy = QPolicy(network)
        config = config.replace(states=[folder.own_state(name) for name in config.states])

    workers = min(config.workers, options.episodes * max(1, len(config.states)))
    with WorkerPool(config.env, workers) as pool:
        if network and (misfit := network.misfit(pool.shapes, len(pool.action_names))):
            raise InputError(misfit)
        states = pool.load_states(config.states)
        games = play_games(pool, policy, states, options.episodes, config.eval_epsilon, config.seed)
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
            f"{number(row['mean_return'])} ± {number(row['std_return'])}",
            number(row["mean_steps"], ".0f"),
        )
        for name, row in named
    ]
    console().print(table(("state", "games", "return", "steps"), rows))
