"""retrorig train, retrorig resume, and retrorig preset"""

import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

from retrorig.cli.output import print_json
from retrorig.cli.parsing import Commands, Options, Parser, user_path
from retrorig.cli.progress import progress_display
from retrorig.cli.ui import add_port
from retrorig.config.profile import HARDWARE
from retrorig.config.run import CHANGEABLE, Config
from retrorig.errors import InputError
from retrorig.store.config_file import described_text, read_config
from retrorig.store.run import Run
from retrorig.streams import forgiving_output

if TYPE_CHECKING:
    from retrorig.training.train import Finished

_RAY = "Play the episodes on this Ray cluster: its head's HOST:PORT, or auto."
_COMMON = """game states steps minutes workers seed out device frame_skip
    frame_stack algo learning_rate gamma batch_size buffer_size learning_starts train_freq
    target_update_interval tau prioritized"""
_STATUS = {"SIGHUP": 129, "SIGINT": 130, "SIGTERM": 143}


def register(commands: Commands) -> None:
    parser = commands.add("train", "Train an agent.", run)
    parser.usage = "%(prog)s [CONFIG.toml] [--SETTING VALUE ...]"
    parser.epilog = (
        "A step is one decision of one worker. The values in brackets are those that this command "
        "would use on this machine. They follow the other flags, such as --game and --algo."
    )
    parser.set_defaults(takes_settings=True)
    parser.add_argument("config", nargs="?", type=user_path, help="A TOML file; flags override it.")
    parser.add_argument("--ray", metavar="ADDRESS", help=_RAY)
    _add_page(parser)
    parser.add_trust("other runs'")
    parser.add_json()
    parser.add_settings(Config.leaves(), _COMMON.split(), _used)

    parser = commands.add("resume", "Go on with a run from its newest whole checkpoint.", resume)
    parser.add_argument("run", metavar="RUN", help="The run's folder.")
    parser.add_argument("--steps", help="The new total.")
    parser.add_argument("--total-timesteps", metavar="STEPS", help="The same as --steps.")
    parser.add_argument("--minutes", help="How much longer to train.")
    parser.add_argument("--device", help="Where to learn. [the run's, if it is here]")
    parser.add_argument("--ray", metavar="ADDRESS", help=_RAY)
    _add_page(parser)
    parser.add_trust("the run's")
    parser.add_json()
    parser.set_defaults(takes_settings=True)
    parser.add_settings(CHANGEABLE)

    parser = commands.add("preset", "Print the settings that a game trains with.", print_preset)
    parser.epilog = "Save them in a file, edit it, and give it to `retrorig train`."
    parser.add_argument("--hardware", choices=HARDWARE, help="The kind to suit. [this machine's]")
    parser.add_settings(Config.leaves(), ("game", "algo", "observation"))


def _add_page(parser: Parser) -> None:
    parser.add_argument("--ui", action="store_true", help="Serve the run's page while it trains.")
    add_port(parser)


def _used(options: Options) -> Config:
    from retrorig.training.preset import training_config

    return training_config(read_config(options.config, options.settings))


def print_preset(options: Options) -> None:
    from retrorig.training.preset import preset

    config = preset(hardware=options.hardware, **options.settings)
    settings = config.given() | config.env.flat() | config.learner.flat()
    print(described_text(settings), end="")


@contextmanager
def _showing(options: Options) -> Iterator[dict[str, Any]]:
    """Give the callbacks that show a run. With --json, all else goes to standard error."""
    from retrorig.ui.beside import page_beside

    if options.port and not options.ui:
        raise InputError("--port is for the page. Add --ui, or leave it out.")
    callbacks: dict[str, Any] = {}
    with redirect_stdout(sys.stderr if options.json else sys.stdout), ExitStack() as stack:
        if options.ui:
            page = page_beside(options.port, options.trust_code)
            callbacks["on_start"] = stack.enter_context(page)
        callbacks["on_progress"] = stack.enter_context(progress_display(stderr=options.json))
        yield callbacks


def _start_importing_for_workers() -> None:
    """Have the fork server import on another core, while this process loads PyTorch."""
    from retrorig.pool.forking import start_server

    start_server()


@forgiving_output()
def resume(options: Options) -> int:
    Run.open(options.run)  # A wrong path need not wait for PyTorch to load.
    _start_importing_for_workers()
    from retrorig.training.train import resume

    names = ("steps", "total_timesteps", "minutes", "device", "trust_code", "ray")
    given = {name: getattr(options, name) for name in names}
    with _showing(options) as callbacks:
        done = resume(options.run, **callbacks, **given, **options.settings)
    return _report(done, options)


@forgiving_output()
def run(options: Options) -> int:
    if any(name.startswith("--") for name in options.settings) and not (
        options.config and options.config.is_file()
    ):
        options.config = None  # It is the value of an unknown flag.
    config = read_config(options.config, options.settings)
    _start_importing_for_workers()
    from retrorig.training.train import train

    with _showing(options) as callbacks:
        done = train(config, **callbacks, ray=options.ray, trust_code=options.trust_code)
    return _report(done, options)


def _report(done: "Finished", options: Options) -> int:
    from retrorig.report.status import run_status

    path = str(done.path)
    status = run_status(Run(done.path))
    if options.json:
        found = {"stop": done.stop, "steps": done.steps, "mean_return": done.mean_return}
        print_json({"run": path} | found | {"problems": status.problems})
    else:
        more = "" if done.stop in _STATUS else " --minutes 10"
        more += f" --ray {shlex.quote(options.ray)}" if options.ray else ""
        config = Run(done.path).config(trust_code=True)
        named = shlex.quote(path) + " --trust-code" * bool(config.code_names())
        rate = f"  rate:     retrorig league {named}\n" if config.league.active else ""
        is_wasted = status.needs_change and done.stop not in _STATUS
        go_on = "" if is_wasted else f"  go on:    retrorig resume {named}{more}\n"
        print(f"Stopped by {done.stop} at step {done.steps:,}. Saved in {path}")
        print(*status.sentences, sep="\n")
        print(
            f"  evaluate: retrorig eval {named}\n{rate}{go_on}"
            f"  report:   {done.path / 'report.html'}\n"
            f"  curves:   tensorboard --logdir {shlex.quote(path)}"
        )
    return _STATUS.get(done.stop, 0)
