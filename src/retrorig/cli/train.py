"""retrorig train"""

import shlex

from retrorig.cli.output import number, print_json
from retrorig.cli.parsing import Commands, Options, user_path
from retrorig.cli.progress import progress_display
from retrorig.config.run import Config, read_config

_STATUS = {"SIGINT": 130, "SIGTERM": 143}


def register(commands: Commands) -> None:
    parser = commands.add("train", "Train an agent.", run)
    parser.usage = "%(prog)s [CONFIG.toml] [--SETTING VALUE ...]"
    parser.epilog = (
        "Values in brackets are the base defaults. The game's profile and the preset for your "
        "hardware change some; a run's config.toml shows what was used."
    )
    parser.set_defaults(takes_settings=True)
    parser.add_argument("config", nargs="?", type=user_path, help="A TOML file; flags override it.")
    parser.add_json()
    parser.add_settings(Config, "run")


def run(options: Options) -> int:
    if any(name.startswith("--") for name in options.settings) and not (
        options.config and options.config.is_file()
    ):
        options.config = None  # It is the value of an unknown flag.
    config = read_config(options.config, options.settings)
    from retrorig.training.train import train

    with progress_display(stderr=options.json) as show:
        done = train(config, on_progress=show)
    path = str(done.path)
    if options.json:
        print_json(
            {"run": path, "stop": done.stop, "steps": done.steps, "mean_return": done.mean_return}
        )
    else:
        print(
            f"Stopped by {done.stop} at step {done.steps:,}; recent mean return "
            f"{number(done.mean_return)}. Saved in {path}\n"
            f"  evaluate: retrorig eval {shlex.quote(path)}\n"
            f"  report:   {done.path / 'report.html'}\n"
            f"  curves:   tensorboard --logdir {shlex.quote(path)}"
        )
    return _STATUS.get(done.stop, 0)
