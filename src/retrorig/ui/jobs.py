"""The work for which a page gets a process of its own. Each job is called there."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import av

from retrorig.config.matchups import MatchupConfig
from retrorig.games.catalog import Game
from retrorig.replays.playback import OnFrame, Playback, state_at
from retrorig.replays.video import Look, write_video
from retrorig.roster.choosing import made_and_chosen
from retrorig.store.run import Run
from retrorig.tasks.state_library import StateLibrary
from retrorig.ui import play
from retrorig.ui.channel import Channel
from retrorig.ui.commands import train_on_state
from retrorig.ui.player import open_current, open_opponent
from retrorig.ui.remote import RemoteDisplay
from retrorig.ui.states import save_state
from retrorig.ui.strength import Strength

Job = Callable[[Channel], None]
_PROGRESS_EVERY_FRAMES = 120


@dataclass(frozen=True)
class Play:
    """A person plays by themselves, watches an `agent`, or with a `strength` fights it."""

    game: Game | None
    state: str | MatchupConfig | None
    """A reference, the match-up to make a state of, or None for the usual ones."""
    side: str
    agent: str | None
    settings: dict[str, object]
    strength: Strength | None
    trust_code: bool
    record: Path | None
    frames_in_flight: int

    def __call__(self, channel: Channel) -> None:
        channel.rest_watchdog()  # Until the first frame, other processes do the emulating.
        state = self.state
        if isinstance(state, MatchupConfig):
            humans = 2 if self.agent else 1
            state = made_and_chosen(self.game, state, side=self.side, humans=humans)[0]
        display = RemoteDisplay(channel, self.frames_in_flight)
        if self.agent is None:
            assert self.game
            play.play(display, self.game, StateLibrary(self.game).get(state), self.record)
            return
        settings = self.settings | ({"states": state} if state else {})
        named = (self.agent, "latest", settings, self.trust_code)
        if self.strength:
            agent = open_opponent(*named, self.side, self.strength)
        else:
            agent = open_current(*named)
        if agent.run:
            channel.send("note", text=f"The agent has trained for {agent.steps:,} steps.")
        play.watch(display, agent, None, self.record, self.strength)


def _reporting(channel: Channel, frames: int) -> OnFrame:
    """Return what to call on each frame. It tells the progress, and raises if the page has gone."""
    played = count()

    def on_frame() -> None:
        if (frame := next(played)) % _PROGRESS_EVERY_FRAMES == 0:
            channel.receive()
            channel.send("progress", share=frame / max(1, frames))

    return on_frame


@dataclass(frozen=True)
class Film:
    """A replay becomes the video that the page scrubs through."""

    playback: Playback
    video: Path

    def __call__(self, channel: Channel) -> None:
        if not self.video.exists():
            scratch = self.video.with_suffix(f".{os.getpid()}")
            on_frame = _reporting(channel, len(self.playback.replay.pads))
            write_video(self.playback, scratch, Look(), on_frame)
            scratch.replace(self.video)
        with av.open(self.video) as film:
            channel.send("done", frame_rate=float(film.streams.video[0].base_rate or 0))


@dataclass(frozen=True)
class Capture:
    """A moment of a replay becomes a state of `game`."""

    playback: Playback
    frame: int
    game: Game
    name: str

    def __call__(self, channel: Channel) -> None:
        payload = state_at(self.playback, self.frame, _reporting(channel, self.frame))
        path = save_state(self.game, self.name, payload, self.playback.replay.two_players)
        command = train_on_state(self.game, path)
        channel.send("done", text=f"Saved the state {path.stem}.", command=command)


@dataclass(frozen=True)
class Compare:
    """Random play gets a score on a run's task, for the run's status to stand beside."""

    run: Run
    trust_code: bool

    def __call__(self, channel: Channel) -> None:
        from retrorig.report.baselines import make_baselines

        channel.rest_watchdog()  # The pool has deadlines of its own.
        self.run.config(self.trust_code)  # A refusal goes to the page.
        make_baselines(self.run, trust_code=self.trust_code)
        channel.send("done")
