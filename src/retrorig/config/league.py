"""Training against other agents."""

from typing import Annotated, Literal

from retrorig.config.env import Name
from retrorig.config.settings import Count, Many, Positive, Settings, Share, unused

MATCH_RULES = ("episode", "noop_max_frames", "sticky_probability", "max_episode_steps")
"""In a round robin these are the same for every player, whatever each was trained with."""
_FOR_SNAPSHOTS = ("snapshot_every_steps", "snapshot_win_rate", "max_snapshots")
_FOR_SELF_PLAY = (*_FOR_SNAPSHOTS, "exploiter_every_steps", "exploiter_steps")
_FOR_OPPONENTS = ("versus_states", "opponents", "cpu_share", "dummy_share")


class LeagueConfig(Settings):
    """Self-play, and training against other agents."""

    self_play: bool = False
    """On two-player states, fight frozen snapshots of the agent itself."""
    against: Annotated[tuple[Name, ...], Many] = ()
    """Fixed opponents: runs, their checkpoint files, or random. They join any snapshots."""
    versus_states: Annotated[tuple[Name, ...], Many] = ()
    """The two-player states; by default those among states, or else the game's first."""
    opponents: Literal["latest", "uniform", "adaptive"] = "adaptive"
    """Whom to fight: the newest snapshot, anyone, or mostly those that the agent loses to."""
    cpu_share: Share | None = None
    """The share of episodes against the CPU; by default 0.25 if there are such states."""
    dummy_share: Share = 0.0
    """The share of two-player episodes against a training dummy. New self-play runs have 0.15."""
    snapshot_every_steps: Count = 20_000
    """Steps from one snapshot to the next; 0 leaves it to snapshot_win_rate."""
    snapshot_win_rate: Share | None = None
    """Take a snapshot on winning this share of recent_episodes since the last snapshot."""
    max_snapshots: Positive = 16
    """Beyond this many snapshots, they are thinned to an even spread over the run."""
    exploiter_every_steps: Count = 0
    """Steps from one exploiter to the next, or 0 for none. New self-play runs have 1,000,000."""
    exploiter_steps: Positive = 100_000
    """How many steps of its own an exploiter trains for, while the run waits."""

    @property
    def active(self) -> bool:
        return self.self_play or bool(self.against)

    def faults(self) -> list[str]:
        faults = []
        if not self.self_play:
            faults += unused(self.changed(_FOR_SELF_PLAY), "self_play")
        if not self.active:
            faults += unused(self.changed(_FOR_OPPONENTS), "self_play or against")
        if not self.snapshot_every_steps and self.snapshot_win_rate is None:
            faults.append("no snapshot would join: set snapshot_every_steps or snapshot_win_rate")
        return faults
