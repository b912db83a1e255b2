"""For a run's report: small videos of each state's best episode, and a preview."""

import warnings
from contextlib import suppress
from functools import partial

from retrorig.config.run import Config
from retrorig.errors import RetrorigError
from retrorig.files import replacing, write_bytes
from retrorig.pool.isolated import run_isolated
from retrorig.replays.playback import open_playback
from retrorig.replays.video import Look, write_clip
from retrorig.report.page import best_episodes
from retrorig.report.preview import pairs
from retrorig.report.sheet import sheet
from retrorig.store.run import Run
from retrorig.tasks.facts import retro_game

_LOOK = Look(scale=1, seconds=90, small=True)


def _make_preview(run: Run, config: Config | None) -> None:
    """A run that cannot draw one, or whose code is not at hand, does without."""
    with suppress(RetrorigError, OSError):
        config = config or run.config()
        if retro_game(config.env) and not run.preview_path.exists():
            states = [run.own_state(state) for state in config.states[:1]]
            if not (found := pairs(config.env, states))[0].blank:
                write_bytes(run.preview_path, sheet(found))


def make_clips(run: Run, config: Config | None = None) -> None:
    """Make the videos that are missing. Without the ROM, the report does without them."""
    _make_preview(run, config)
    try:
        for episode in best_episodes(run.rows("episodes")).values():
            replay = run.path / episode["replay"]
            clip = run.clip_path(episode["replay"])
            if not (poster := clip.with_suffix(".png")).exists() or not clip.exists():
                with replacing(clip) as scratch:
                    job = partial(write_clip, open_playback(replay), scratch, _LOOK)
                    write_bytes(poster, run_isolated(job, replay))
    except (RetrorigError, OSError) as error:
        warnings.warn(f"The report lacks some videos. {error}", stacklevel=1)
