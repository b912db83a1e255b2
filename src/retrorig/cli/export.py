"""retrorig export"""

from retrorig.cli.output import print_json
from retrorig.cli.parsing import Commands, Options, user_path
from retrorig.store.outputs import AGENT, ONNX, checked_output


def register(commands: Commands) -> None:
    parser = commands.add("export", "Write a run's agent as one file.", run)
    parser.add_argument("run", metavar="RUN", help="A run's folder.")
    parser.add_argument(
        "--out",
        type=user_path,
        required=True,
        metavar="FILE",
        help="X.safetensors is taken wherever a run is; X.onnx runs without retrorig.",
    )
    parser.add_argument("--force", action="store_true", help="Replace an exported agent.")
    parser.add_agent_options()
    parser.add_json()


def run(options: Options) -> None:
    out = checked_output(options.out, AGENT, ONNX, force=options.force)
    from retrorig.evaluation.export import export

    onnx = options.out.suffix.lower() == ONNX.suffix
    export(options.run, options.checkpoint, out, options.trust_code, onnx)
    if options.json:
        print_json({"file": str(options.out), "bytes": options.out.stat().st_size})
    else:
        print(f"Wrote {options.out}")
