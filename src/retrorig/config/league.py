"""Training against other agents."""

from typing import Annotated, Literal

from retrorig.config.env import Name
from retrorig.config.settings import Count, Many, Positive, Settings, Share, unused

MATCH_RULES = ("episode", "noop_max_frames", "sticky_probability", "max_episode_steps")
"""In a round robin these are the same for every player, whatever each was trained with."""
_FOR_SNAPSHOTS = ("snapshot_every_steps", "snapshot_win_rate", "max_snapshots")
_FOR_OPPONENTS = ("versus_states", "opponents", "cpu_share")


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
    snapshot_every_steps: Count = 20_000
    """Steps from one snapshot to the next; 0 leaves it to snapshot_win_rate."""
    snapshot_win_rate: Share | None = None
    """Take a snapshot on winning this share of recent_episodes since the last snapshot."""
    max_snapshots: Positive = 16
    """Beyond this many snapshots, they are thinned to an even spread over the run."""

    @property
    def active(self) -> bool:
        return self.self_play or bool(self.against)

    def faults(self) -> list[str]:
        faults = []
        if not self.self_play:
            faults += unused(self.changed(_FOR_SNAPSHOTS), "self_play")
        if not self.active:
            faults += unused(self.changed(_FOR_OPPONENTS), "self_play or against")
        if not self.snapshot_every_steps and self.snapshot_win_rate is None:
            faults.append("no snapshot would join: set snapshot_every_steps or snapshot_win_rate")
        return faults
