"""Small videos of each state's best episode, for a run's report."""

import warnings
from functools import partial

from retrorig.errors import RetrorigError
from retrorig.files import replacing
from retrorig.pool.trial import run_apart
from retrorig.replays.playback import open_playable
from retrorig.replays.video import Look, write_video
from retrorig.report.page import best_episodes
from retrorig.runs import Run

_LOOK = Look(scale=1, seconds=90, small=True)


def make_clips(run: Run) -> None:
    """Those that are there are kept. Without the ROM, the report does without the others."""
    try:
        for episode in best_episodes(run.rows("episodes")).values():
            replay, clip = run.path / episode["replay"], run.clip_path(episode["replay"])
            if not clip.exists():
                with replacing(clip) as scratch:
                    run_apart(partial(write_video, open_playable(replay), scratch, _LOOK), replay)
    except (RetrorigError, OSError) as error:
        warnings.warn(f"The report lacks some videos. {error}", stacklevel=1)
