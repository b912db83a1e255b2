"""retrorig replay"""

import argparse
import math
from functools import partial
from typing import Any

from retrorig.cli.output import console, print_json
from retrorig.cli.parsing import Commands, Options, Parser, user_path


def register(commands: Commands) -> None:
    replay = commands.add("replay", "Use .bk2 replays, yours or other people's.").add_commands()

    def add(name: str, summary: str, run: Any) -> Parser:
        parser = replay.add(name, summary, run)
        parser.add_argument("file", type=user_path, metavar="FILE", help="A .bk2 replay.")
        if name != "info":
            parser.add_argument("--game", help="An integration folder, if it is not a known game.")
        parser.add_after_reset()
        parser.add_json()
        return parser

    add("info", "Say what a replay holds; this needs no ROM.", info)
    add("verify", "Play it again, and compare RAM with the recording.", verify_replay)
    parser = add("video", "Write it as an MP4 with sound, or as a GIF.", video)
    parser.add_argument("--out", type=user_path, help="An .mp4 or a .gif. [FILE as .mp4]")
    parser.add_argument(
        "--scale", type=int, choices=range(1, 9), metavar="N", help="Zoom. [2; GIF: 1]"
    )
    parser.add_argument("--overlay", action="store_true", help="Show pads, action and value.")
    parser.add_argument("--start", type=_seconds, default=0, help="Begin this many seconds in.")
    parser.add_argument("--seconds", type=_seconds, help="Last this long at most.")


def _seconds(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and math.isfinite(float(text))):
        raise argparse.ArgumentTypeError(f"{text!r} should be a number of seconds")
    return float(text)


def _print(options: Options, found: dict[str, Any]) -> None:
    if options.json:
        print_json(found)
        return
    for key, value in found.items():
        if isinstance(value, dict):  # What is nested deeper is left to --json.
            flat = {name: item for name, item in value.items() if not isinstance(item, dict)}
            value = ", ".join(
                f"{name} {round(item, 2) if isinstance(item, float) else item}"
                for name, item in flat.items()
            )
        if value is not None:
            print(f"{key:18}{value}")


def info(options: Options) -> None:
    from retrorig.replays.bk2 import read_replay

    replay = read_replay(options.file, options.after_reset)
    found = {"game": replay.game.removesuffix("-v0"), "console": replay.console.name}
    counts = {"players": replay.players, "frames": len(replay.pads)}
    noted = {key: replay.notes.get(key) for key in ("state", "rom_sha1", "result", "caveat")}
    _print(options, found | counts | noted)


def verify_replay(options: Options) -> int:
    from retrorig.pool.isolated import run_isolated
    from retrorig.replays.playback import open_playback, verify

    playback = open_playback(options.file, options.game, options.after_reset)
    found = run_isolated(partial(verify, playback), options.file)
    _print(options, found)
    frame = found["first_difference"]
    if frame is not None:
        console(stderr=True).print(f"RAM first differs at the checkpoint of frame {frame}.")
    elif not options.json:
        print("It plays as recorded." if found["checkpoints"] else "It holds no checksums.")
    return int(frame is not None)


def video(options: Options) -> None:
    from retrorig.report.video import make_video

    names = ("game", "after_reset", "scale", "overlay", "start", "seconds")
    given = {name: getattr(options, name) for name in names}
    with console(stderr=True).status("Encoding..."):
        made = make_video(options.file, options.out, **given)
    _print(options, {"video": str(made.path), "seconds": round(made.seconds, 2)})
