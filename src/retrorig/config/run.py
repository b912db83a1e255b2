"""All the settings of a training run, and their file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import BaseModel, Field, model_validator

from retrorig.config.aliases import overlaid, setting_name
from retrorig.config.env import EnvSpec, Name
from retrorig.config.league import LeagueConfig
from retrorig.config.learner import LearnerConfig
from retrorig.config.machine import suited_workers
from retrorig.config.matchmaking import MatchmakingConfig
from retrorig.config.matchups import MatchupConfig
from retrorig.config.settings import Count, Many, Positive, Real, Settings, Share, stored_defaults
from retrorig.errors import InputError, check_format
from retrorig.files import read_toml
from retrorig.records import RANDOM
from retrorig.user_code import code_name

FORMAT_VERSION = 2
HARDWARE = ("cpu", "gpu")


class Config(Settings):
    """What to train on, for how long, and what to keep."""

    states: Annotated[tuple[Name, ...], Many] = ()
    """Save states by name, path or glob, and NAME@1..8 for difficulties; by default the game's."""
    workers: Annotated[Positive, Field(le=1024)] = Field(default_factory=suited_workers)
    """Environments, each in its own process; by default 8 or more, by the preset and the cores."""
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
    device: Name = "auto"
    """cpu, cuda, cuda:N or mps; auto takes a GPU when there is one."""
    threads: Annotated[Count, Field(le=1024)] = 0
    """PyTorch threads; 0 chooses by the cores and the network."""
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

    @model_validator(mode="after")
    def _demos_fit(self) -> Self:
        unused = self.learner.changed(("demo_share", "demo_updates", "demo_margin"))
        unused = unused or "matchmaker = recording" * (self.matchmaking.matchmaker == "recording")
        if unused and not self.demos:
            raise ValueError(f"{unused}: has no effect without demos")
        if self.demos and self.learner.demo_share and self.learner.backward_update:
            raise ValueError("backward_update draws whole episodes, so it cannot mix in demos")
        return self

    def for_playing(self) -> "Config":
        """No more than its agent needs."""
        learner = {n: v for n, v in self.learner.given().items() if not n.startswith("demo_")}
        return Config(env=self.env, **learner)

    def code(self) -> dict[str, list[str]]:
        """By setting, the names of whatever would be imported and run."""
        env, learner = self.env, self.learner
        imports_game = ":" in env.game and not env.factory and not Path(env.game).is_dir()
        named: dict[str, Any] = {
            "wrappers": env.wrappers,
            "factory": [env.factory],
            "reward": [env.reward],
            "network": [learner.network] * learner.own_network,
            "game": [env.game] * imports_game,
        }
        return {key: [code_name(one) for one in all_ if one] for key, all_ in named.items()}

    def code_names(self) -> set[str]:
        return {name for names in self.code().values() for name in names}


def read_config(
    path: Path | None = None, flags: Mapping[str, Any] | None = None, stored: bool = False
) -> Config:
    """The settings of a file, overridden by flags. The faults of both are reported together.

    A run's file is `stored`: what it does not name is as it was then, and not today's default.
    """
    table = read_toml(path) if path else {}
    check_format(table.pop("format_version", FORMAT_VERSION), FORMAT_VERSION, path)
    values, faults = Config.flatten(table)
    if stored and not Path(scenario := str(values.get("scenario", ""))).is_absolute():
        values |= {"scenario": scenario.removesuffix(".json")} if scenario else {}  # The game's.
    if path:
        values |= _paths_beside(path.resolve().parent, values)
    values = overlaid(values, flags or {})
    if stored:
        implied = Config.implied({setting_name(key): value for key, value in values.items()})
        values = overlaid({**stored_defaults(), **implied}, values)
    try:
        config = Config(**values)
    except InputError as error:
        faults += str(error).split("\n  ")[1:]
    if faults:
        raise InputError("\n  ".join([f"Bad settings{f' ({path})' if path else ''}:", *faults]))
    return config


def _paths_beside(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    """Point names at what lies beside the file, so that a run folder finds its own states."""

    def state(name: Any) -> Any:
        places = (folder / "states" / f"{name}.state", folder / str(name))
        return next((str(place) for place in places if place.is_file()), name)

    def opponent(name: Any) -> Any:
        places = (folder / "guests" / str(name), folder / str(name))
        return next((str(place) for place in places if name != RANDOM and place.exists()), name)

    def each(find: Callable[[Any], Any], names: Any) -> Any:
        return [find(name) for name in (names if isinstance(names, list) else [names])]

    def stage(table: Any) -> Any:
        listed = isinstance(table, dict) and "states" in table
        return table | {"states": each(state, table["states"])} if listed else table

    finders = dict.fromkeys(("states", "eval_states", "versus_states"), state)
    finders["against"] = opponent
    finders["demos"] = lambda name: str(own) if (own := folder / str(name)).exists() else name
    found = {key: each(find, values[key]) for key, find in finders.items() if key in values}
    if isinstance(values.get("stages"), list):
        found["stages"] = [stage(table) for table in values["stages"]]
    if "/" in str(values.get("game")) and (folder / str(values["game"])).is_dir():
        found["game"] = str(folder / values["game"])
    if (scenario := folder / str(values.get("scenario"))).suffix == ".json" and scenario.is_file():
        found["scenario"] = str(scenario)
    return found


def _plain(value: Any) -> Any:
    """As TOML can hold it, with users' code as import paths."""
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return code_name(value) if callable(value) else value


def config_text(config: Config) -> str:
    """Every setting, as TOML."""
    return tomli_w.dumps({"format_version": FORMAT_VERSION} | _plain(config.replace(out=None)))


def stated_text(config: Config) -> str:
    """The settings that are not left to their base defaults, as TOML that describes each."""
    stated = _plain(config.given())
    entries = (
        f"# {field.description}\n{tomli_w.dumps({name: stated[name]})}"
        for name, field in Config.leaves().items()
        if name in stated
    )
    return "\n".join([f"format_version = {FORMAT_VERSION}\n", *entries])
