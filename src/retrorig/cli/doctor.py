"""retrorig doctor"""

from dataclasses import asdict

from retrorig.cli.output import print_json
from retrorig.cli.parsing import Commands, Options
from retrorig.config.env import EnvSpec


def register(commands: Commands) -> None:
    parser = commands.add("doctor", "Boot a game and check its profile against it.", run)
    parser.add_argument("game", nargs="?", default=EnvSpec().game, metavar="GAME", help="[Dojo]")
    parser.add_argument("--states", nargs="+", default=(), help="Check on these. [the game's own]")
    parser.add_json()


def run(options: Options) -> int:
    from retrorig.doctor.examine import FAST_FRAMES, examine

    findings = []
    for finding in examine(options.game, options.states):
        findings.append(finding)
        if not options.json:
            print(f"{finding.status:8}{finding.check}: {finding.detail}", flush=True)
    failed = sum(finding.status == "FAILED" for finding in findings)
    if options.json:
        fast = any(one.check == FAST_FRAMES and one.status == "ok" for one in findings)
        checks = [asdict(finding) for finding in findings]
        print_json({"passed": not failed, "fast_frames": fast, "checks": checks})
    elif failed:
        print(f"{failed} failed. A profile.toml in ./states/<game>/ can correct the game's own.")
    else:
        print("No check failed.")
    return int(failed > 0)
