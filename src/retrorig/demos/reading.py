"""Finding the recordings that a run names, and turning them into its steps."""

import hashlib
import json
import sys
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from retrorig.config.env import EnvSpec
from retrorig.config.host import cores
from retrorig.config.run import Config
from retrorig.demos.kept import read_kept_demos, write_demos
from retrorig.demos.playing import demos_of
from retrorig.errors import InputError
from retrorig.files import free_name, natural_order, write_bytes
from retrorig.games.catalog import name_key
from retrorig.games.roms import rom_facts
from retrorig.pool.isolated import run_isolated
from retrorig.records import Demo
from retrorig.replays.bk2 import read_replay
from retrorig.replays.playback import Playback, open_playback
from retrorig.store.run import Run
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.opening import OpenGame
from retrorig.user_code import code_name

_STEPS = "steps.npz"
# A run has its own copy of what the first three name, wherever it is moved.
_BESIDE_THE_STEPS = (
    "game",
    "integration",
    "scenario",
    "frame_stack",
    "stack_padding",
    "fast_frames",
)


def _find_recordings(config: Config, game: OpenGame) -> dict[str, Playback]:
    """Open the recordings in these files and folders, and give each a name of its own."""
    build_spec = game.build_spec
    found = dict[str, Playback]()
    for path in dict.fromkeys(path for reference in config.demos for path in _files(reference)):
        if not (build_spec.game and build_spec.rom):
            raise InputError(f"Only Retro games have recordings, and {game.spec.game} is none.")
        replay = read_replay(path)
        same_rom = replay.notes.get("rom_sha1") == rom_facts(build_spec.rom)[0]
        if not (same_rom or name_key(replay.game) == name_key(build_spec.game.name)):
            raise InputError(
                f"{path} is a recording of {replay.game}, and the run is on "
                f"{build_spec.game.name}. Leave it out, or give that game as --game."
            )
        playback = open_playback(path, game.spec.game, config.after_reset)
        found[free_name(path.stem[:100], found)] = playback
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


class Demos:
    """Holds the recordings that a config names, as its steps. Their starts join the game's states.

    They are played once, on all cores. A `run` that has kept their steps gives those.
    """

    def __init__(self, config: Config, game: OpenGame, run: Run | None = None) -> None:
        self._recordings = _find_recordings(config, game)
        build_spec = replace(game.build_spec, labels=bool(config.learner.side_loss))
        with_starts = config.matchmaking.matchmaker == "recording"
        self._key = _key(self._recordings, game.spec, build_spec.labels, with_starts)
        kept = read_kept_demos(run.demos / _STEPS, self._key) if run else None
        self._is_kept = kept is not None
        self.demos = []
        for demo in kept or _played(self._recordings, build_spec, with_starts):
            starts = [replace(one, state=game.states.get(one.state)) for one in demo.starts]
            game.states.tried.update(start.state.name for start in starts)
            self.demos.append(replace(demo, starts=starts))

    def keep_in(self, run: Run) -> list[str]:
        """Give a run the recordings and their steps, and return the names for its config."""
        if self.demos and not self._is_kept:
            for name, playback in self._recordings.items():
                write_bytes(run.demos / f"{name}.bk2", playback.path.read_bytes())
            write_demos(run.demos / _STEPS, self._key, self.demos)
        return [f"{run.demos.name}/{name}.bk2" for name in self._recordings]


def _key(recordings: Mapping[str, Playback], spec: EnvSpec, *options: bool) -> str:
    """Return a digest of the recordings, and of the settings that shape their steps."""
    settings = {name: one for name, one in spec.flat().items() if name not in _BESIDE_THE_STEPS}
    files = {
        name: (zlib.crc32(one.path.read_bytes()), len(one.replay.pads))
        for name, one in recordings.items()
    }
    text = json.dumps([files, settings, options], default=code_name)
    return hashlib.sha256(text.encode()).hexdigest()


def _played(
    recordings: Mapping[str, Playback], build_spec: BuildSpec, with_starts: bool
) -> Iterator[Demo]:
    """Play recordings in a process each, and say how much of each the actions could express."""

    def play(name: str, playback: Playback) -> list[Demo]:
        job = partial(demos_of, name, playback, build_spec, with_starts)
        try:
            demos = run_isolated(job, playback.path)
        except InputError as error:
            raise InputError(f"The demo {playback.path} cannot be used. {error}") from None
        if not all(demo.steps for demo in demos):
            raise InputError(f"{playback.path} ends before an episode's first step. Leave it out.")
        return demos

    with ThreadPoolExecutor(cores()) as threads:
        for demo in chain.from_iterable(threads.map(play, recordings, recordings.values())):
            share = f"{demo.expressed / len(demo.steps):.0%} of {len(demo.steps):,} steps"
            print(f"Demo {demo.name}: {share} fit an action exactly.", file=sys.stderr)
            yield demo
