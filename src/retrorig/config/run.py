"""All the settings of a training run."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from retrorig.config.env import EnvSpec, Name
from retrorig.config.host import suited_workers
from retrorig.config.league import LeagueConfig
from retrorig.config.learner import LearnerConfig
from retrorig.config.matchmaking import MatchmakingConfig
from retrorig.config.matchups import MatchupConfig
from retrorig.config.settings import Count, Many, Positive, Real, Settings, Share, unused
from retrorig.user_code import code_name

CHANGEABLE = (
    *("states", "buffer_size", "batch_size", "learning_rate", "rate_halving_steps", "epsilon_end"),
    *("weight_decay", "threads"),
    *("log_every_steps", "checkpoint_every_steps", "milestone_every_steps"),
)
"""A resume may change these settings."""
STOPS = ("steps", "minutes", "target_return")


class Config(Settings):
    """What to train on, for how long, and what to keep."""

    states: Annotated[tuple[Name, ...], Many] = ()
    """Save states by name, path or glob, and NAME@1..8 for difficulties; by default the game's."""
    workers: Annotated[Positive, Field(le=1024)] = Field(default_factory=suited_workers)
    """Environments, each in its own process; by default 8 or more, by the preset and the cores."""
    groups: Annotated[Count, Field(le=1024)] = 0
    """Groups of workers that step in turns. 1 is lockstep, and 0 chooses by the workers."""
    seed: Count = 0
    """The same seed gives the same run on the same CPU machine."""
    steps: Positive | None = None
    """Stop after this many steps, summed over workers (200,000 if no stop is given)."""
    minutes: Annotated[Real, Field(gt=0)] | None = None
    """Stop after this many minutes."""
    target_return: Real | None = None
    """Stop when the mean return of the recent episodes reaches this."""
    recent_episodes: Positive = 20
    """How many of the latest episodes count as recent."""
    out: Name | None = None
    """The run folder to create; by default a new one under runs/."""
    init_from: Name | None = None
    """A run, or one of its checkpoint files, whose network is fine-tuned."""
    demos: Annotated[tuple[Name, ...], Many] = ()
    """Recordings to learn from: .bk2 files, folders of them, or runs."""
    after_reset: bool = False
    """Demos from stable-retro are from a record_movie that was called after its reset."""
    device: Name = "auto"
    """cpu, cuda, cuda:N or mps; auto takes a GPU when there is one."""
    threads: Annotated[Count, Field(le=1024)] = 0
    """The learner's threads; 0 chooses by the cores and the network."""
    deadline_seconds: Annotated[Real, Field(gt=0, le=86_400)] = 30.0
    """A worker that emulates no frame for this long has failed."""
    max_failures: Count = 5
    """How often in a row one worker is replaced before the run stops; 0 stops at once."""
    actors: Annotated[Count, Field(le=1024)] = 0
    """With --ray: the actors that share the workers; 0 is one per node or per 16 workers."""
    publish_every_steps: Positive = 1_000
    """With --ray: steps between new weights for the actors."""
    log_every_steps: Positive = 2_000
    """Steps between lines of metrics."""
    wandb_project: Name | None = None
    """Copy the settings, metrics and videos to this project in Weights & Biases."""
    checkpoint_every_steps: Positive = 20_000
    """Steps between the checkpoints that a resume starts from."""
    save_buffer: bool = True
    """Checkpoint the replay buffer too, so that a resume is exact and needs no warm-up."""
    milestone_every_steps: Count = 250_000
    """Steps between checkpoints that are kept; 0 keeps none."""
    record_every: Count = 0
    """Keep a replay of every Nth episode; 0 keeps none but the best."""
    record_best: bool = True
    """Keep a replay of each episode that is the best so far on its state."""
    eval_epsilon: Share = 0.01
    """The chance of a random action in evaluation."""
    eval_every_steps: Count | None = None
    """Steps between evaluations, or 0 for none. By default they take a tenth of the steps."""
    eval_episodes: Positive = 8
    """Episodes per evaluation in training, shared among its states."""
    eval_states: Annotated[tuple[Name, ...], Many] = ()
    """States to evaluate on, such as held-out ones; by default those trained on."""

    env: EnvSpec = EnvSpec()
    matchup: MatchupConfig = MatchupConfig()
    learner: LearnerConfig = LearnerConfig()
    matchmaking: MatchmakingConfig = MatchmakingConfig()
    league: LeagueConfig = LeagueConfig()

    def faults(self) -> list[str]:
        learner = self.learner
        faults = super().faults()
        if (
            self.league.exploiter_every_steps
            and self.league.exploiter_steps <= learner.learning_starts
        ):
            faults.append("exploiter_steps: should be over learning_starts, or it learns nothing")
        if not self.demos:
            for_demos = learner.changed(("demo_share", "demo_updates", "demo_margin"))
            for_demos += ["matchmaker = recording"] * (self.matchmaking.matchmaker == "recording")
            for_demos += ["after_reset"] * self.after_reset
            faults += unused(for_demos, "demos")
        elif learner.demo_share and learner.backward_update:
            faults.append("backward_update draws whole episodes, so it cannot mix in demos")
        return faults

    def for_playing(self) -> "Config":
        """Return no more of the settings than the agent needs."""
        learner = {n: v for n, v in self.learner.given().items() if not n.startswith("demo_")}
        return Config(env=self.env, **learner)

    def code(self) -> dict[str, list[str]]:
        """Return, by setting, the names of whatever would be imported and run."""
        env, learner = self.env, self.learner
        imports_game = ":" in env.game and not env.factory and not Path(env.game).is_dir()
        named: dict[str, Any] = {
            "wrappers": env.wrappers,
            "factory": [env.factory],
            "reward": [env.reward],
            "network": [learner.network] * learner.own_network,
            "game": [env.game] * imports_game,
        }
        return {key: [code_name(one) for one in found if one] for key, found in named.items()}

    def code_names(self) -> set[str]:
        return {name for names in self.code().values() for name in names}
