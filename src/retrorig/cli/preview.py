"""retrorig preview"""

import warnings
from contextlib import suppress

from retrorig.cli.output import print_json
from retrorig.cli.parsing import Commands, Options, at_least, user_path
from retrorig.config.env import EnvSpec
from retrorig.config.matchups import CHOOSERS
from retrorig.config.profile import HARDWARE
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.store.outputs import PNG, checked_output
from retrorig.store.run import Run


def register(commands: Commands) -> None:
    parser = commands.add("preview", "Draw the screen beside what the network gets.", run)
    parser.add_argument("run", nargs="?", metavar="RUN", help="[what a new run would get]")
    parser.add_argument("--out", type=user_path, default="preview.png", help="[preview.png]")
    after = "Draw the game after so many steps of random play, with a row for each number. [0]"
    parser.add_argument(
        "--after", type=at_least(0), nargs="+", default=[0], metavar="N", help=after
    )
    parser.add_argument("--hardware", choices=HARDWARE, help="Whose preset. [this machine's]")
    parser.add_trust("the run's")
    parser.add_json()
    own = ("states", *CHOOSERS)
    common = (*own, "game", "layers", "crop", "size", "grey")
    parser.add_settings((*own, *EnvSpec.leaves()), common)


def _config(options: Options) -> Config:
    from retrorig.roster.choosing import for_evaluation

    if options.run:
        run = Run.of_agent(options.run)
        config = run.config(options.trust_code, **options.settings)
        config = config.replace(states=[run.own_state(state) for state in config.states])
        return for_evaluation(config, options.settings)
    from retrorig.authoring.state_files import locate
    from retrorig.training.preset import training_config

    config = Config(**options.settings)
    if config.states and "game" not in options.settings:
        with suppress(InputError):  # Whatever is wrong with it is said when it is opened.
            config = config.replace(game=locate(config.states[0], None)[0].name)
    return for_evaluation(
        training_config(config, options.hardware), options.settings.keys() & {"states"}
    )


def run(options: Options) -> None:
    from retrorig.files import write_bytes
    from retrorig.report.preview import pairs
    from retrorig.report.sheet import sheet

    out = checked_output(options.out, PNG)
    config = _config(options)
    found = pairs(config.env, config.states, options.after)
    drawn = [pair for pair in found if not pair.blank]
    if blank := [pair.state for pair in found if pair.blank]:
        complaint = (
            f"These states show a blank screen: {', '.join(blank)}. Without its ROM, a state that "
            "was saved between two scenes has no picture. Import the ROM, or name another state."
        )
        if not drawn:
            raise InputError(complaint)
        warnings.warn(complaint, stacklevel=1)
    write_bytes(out, sheet(drawn))
    if options.json:
        names = [pair.state for pair in drawn]
        print_json({"picture": str(options.out), "states": names, "blank": blank})
    else:
        print(f"Wrote {options.out}")
