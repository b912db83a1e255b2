"""Finding the recordings that a run names, and turning them into its steps."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from retrorig.config.run import Config
from retrorig.demos.playing import demos_of
from retrorig.errors import InputError
from retrorig.files import free_name, natural_order
from retrorig.games.catalog import name_key
from retrorig.games.roms import rom_facts
from retrorig.pool.isolated import run_isolated
from retrorig.records import Demo
from retrorig.replays.bk2 import read_replay
from retrorig.replays.playback import Playback, open_playback
from retrorig.store.run import Run
from retrorig.tasks.opening import OpenGame


def find_recordings(references: Sequence[str], game: OpenGame) -> dict[str, Playback]:
    """By a name that is each one's own."""
    build_spec, found = game.build_spec, dict[str, Playback]()
    for path in dict.fromkeys(path for reference in references for path in _files(reference)):
        if not (build_spec.game and build_spec.rom):
            raise InputError(f"Only Retro games have recordings, and {game.spec.game} is none.")
        replay = read_replay(path)
        same_rom = replay.notes.get("rom_sha1") == rom_facts(build_spec.rom)[0]
        if not (same_rom or name_key(replay.game) == name_key(build_spec.game.name)):
            raise InputError(
                f"{path} is a recording of {replay.game}, and the run is on "
                f"{build_spec.game.name}. Leave it out, or give that game as --game."
            )
        found[free_name(path.stem[:100], found)] = open_playback(path, game.spec.game)
    return found


def _files(reference: str) -> list[Path]:
    path = Path(reference).expanduser()
    if not path.is_dir():
        return [path]
    folder = Run(path).replays if Run(path).config_path.exists() else path
    inside = (
        one for one in folder.rglob("*") if one.suffix.lower() == ".bk2" and one.name[0] != "."
    )
    if not (files := sorted(inside, key=lambda one: natural_order(str(one)))):
        raise InputError(f"{folder} holds no .bk2 file. `retrorig eval --record` makes some.")
    return files


def read_demos(recordings: Mapping[str, Playback], config: Config, game: OpenGame) -> list[Demo]:
    """Says how much of each could be expressed. Their starts join the game's states."""
    build_spec, demos = replace(game.build_spec, labels=bool(config.learner.side_loss)), []
    with_starts = config.matchmaking.matchmaker == "recording"
    for name, playback in recordings.items():
        try:
            found = run_isolated(
                partial(demos_of, name, playback, build_spec, with_starts), playback.path
            )
        except InputError as error:
            raise InputError(f"The demo {playback.path} cannot be used. {error}") from None
        for demo in found:
            if not demo.steps:
                raise InputError(
                    f"{playback.path} ends before an episode's first step. Leave it out."
                )
            share, count = demo.expressed / len(demo.steps), len(demo.steps)
            print(
                f"Demo {demo.name}: {share:.0%} of {count:,} steps fit an action exactly.",
                file=sys.stderr,
            )
            starts = [replace(one, state=game.states.get(one.state)) for one in demo.starts]
            game.states.tried.update(start.state.name for start in starts)
            demos.append(replace(demo, starts=starts))
    return demos
