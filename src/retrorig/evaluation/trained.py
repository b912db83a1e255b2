"""A run's trained agent, or random play, ready to be put into a game."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

from retrorig.config.env import EnvSpec
from retrorig.config.resolve import with_stack_default
from retrorig.config.run import Config
from retrorig.envs.actions import ActionMap
from retrorig.envs.remembering import with_memory
from retrorig.envs.stack import stacked_shapes
from retrorig.errors import InputError
from retrorig.evaluation.foreign import ForeignPolicy
from retrorig.evaluation.models import file_settings, fitting_settings, is_model_file, read_model
from retrorig.games.roms import rom_facts
from retrorig.observations import Shapes
from retrorig.pool.isolated import load_states, probe
from retrorig.pool.master import WorkerPool
from retrorig.records import RANDOM, State
from retrorig.rollout.opponents import Opponent, specs_of
from retrorig.roster.choosing import for_evaluation
from retrorig.store.run import Run, Trust
from retrorig.tasks.opening import OpenGame, open_game
from retrorig.tasks.versus import take_for_two

if TYPE_CHECKING:
    from retrorig.agents.agent import NetworkPolicy


@dataclass(frozen=True)
class TrainedAgent:
    config: Config
    policy: "NetworkPolicy | ForeignPolicy | None" = None
    run: Run | None = None
    steps: int = 0
    checkpoint: Path | None = None
    faces_player: bool = False
    """Whether its states were named for a fight with another agent or a person."""

    @cached_property
    def game(self) -> OpenGame:
        game = open_game(self.as_trained(self.config.env))
        wanted = self.run and self.run.rom_sha1
        if self.run and wanted and (rom := game.build_spec.rom) and wanted != rom_facts(rom)[0]:
            warnings.warn(
                f"{self.run.given_path} was trained on the ROM with SHA-1 {wanted}, and {rom} is "
                "another, so it may play badly.",
                stacklevel=1,
            )
        return game

    def as_trained(self, spec: EnvSpec) -> EnvSpec:
        """Return a spec whose wrappers start from what they had gathered in training."""
        return with_memory(spec, getattr(self.policy, "wrapper_memory", b""))

    @cached_property
    def states(self) -> list[State]:
        """Return the states that the config names, each once."""
        if self.faces_player:
            take_for_two(self.game, self.config.states)
        return list({s.name: s for s in self.game.states.get_all(self.config.states)}.values())

    @property
    def name(self) -> str:
        if isinstance(self.policy, ForeignPolicy):
            return self.policy.name
        return self.run.path.resolve().name if self.run else RANDOM

    @property
    def plays_batches(self) -> bool:
        """Tell whether it plays several episodes at once. A function may remember its one."""
        return not isinstance(self.policy, ForeignPolicy) or self.policy.batched

    def as_opponent(self, name: str) -> Opponent:
        if not self.policy:
            return Opponent(name)
        spec = self.game.spec
        if isinstance(self.policy, ForeignPolicy):
            env_info = probe(self.game.build_spec, self.states[0], self.config.deadline_seconds)
            spec = with_stack_default(spec, env_info.shapes)
            self.fit(stacked_shapes(env_info.shapes, spec.frame_stack), env_info.action_space)
        return Opponent(name, self.policy, spec)

    def fit(self, shapes: Shapes, action_space: gymnasium.Space) -> None:
        """Get ready to play such an environment, or refuse it."""
        if not (actions := ActionMap(action_space)).count:
            raise InputError(
                f"Evaluation needs actions that can be counted, and these are {action_space}. "
                "Use Discrete, MultiBinary or MultiDiscrete ones."
            )
        if isinstance(self.policy, ForeignPolicy):
            self.policy.fit(shapes, actions)
        elif self.policy:
            from retrorig.agents.devices import use_threads

            self.policy.network.check_fit(shapes, actions.count)
            use_threads(1)  # Acting gains nothing from more.

    def open_pool(
        self,
        workers: int,
        record: Path | None = None,
        against: Sequence[Opponent] = (),
        infos: bool = False,
    ) -> WorkerPool:
        first = load_states(self.game, self.states)[:1]
        pool = WorkerPool(
            self.game,
            workers,
            first,
            record=record,
            _opponents=specs_of(against),
            _habits=True,
            _infos=infos,
        )
        try:
            self.fit(pool.shapes, pool.action_space)
        except InputError:
            pool.close()
            raise
        return pool


def open_agent(
    name: str | Path | Run, checkpoint: str, settings: dict[str, Any], trust_code: Trust = False
) -> TrainedAgent:
    """Open a run's agent, with `settings` over its own. Random play does not load PyTorch."""
    if name == RANDOM or (not isinstance(name, Run) and is_model_file(name)):
        if checkpoint != "latest":
            raise InputError("Only a run has checkpoints. Name one, or leave out the checkpoint.")
        if name == RANDOM:
            return TrainedAgent(for_evaluation(Config(**settings), settings))
        return open_model(str(name), settings, trust_code is True)
    from retrorig.agents.stored import read_policy

    run = name if isinstance(name, Run) else Run.of_agent(name)
    named = {
        key: value for key, value in settings.items() if key in ("wrappers", "reward", "network")
    }
    config = run.config(trust_code, **named).replace(**{"device": "auto"} | settings)
    policy, steps = read_policy(file := run.find_checkpoint(checkpoint), config)
    config = config.replace(states=[run.own_state(state) for state in config.states])
    return TrainedAgent(for_evaluation(config, settings), policy, run, steps, file)


def open_model(
    file: str | Path, settings: dict[str, Any], trust_code: bool, host: EnvSpec | None = None
) -> TrainedAgent:
    """Open a Stable-Baselines3 model's file. As an opponent, it plays its `host`'s game."""
    path = Path(file).expanduser()
    model = read_model(path, trust_code)
    game = EnvSpec(game=settings["game"]) if "game" in settings else host
    known = {} if settings.get("raw") else file_settings(model, game, is_opponent=bool(host))
    config = Config.merged({"eval_epsilon": 0}, known, settings)
    config = config.replace(**fitting_settings(model, config, settings))
    return TrainedAgent(for_evaluation(config, settings), ForeignPolicy(model, path))


def open_without_game(
    run: Run, checkpoint: str, settings: dict[str, Any], trust_code: Trust
) -> TrainedAgent:
    """Open an agent whose environment will not be built. Only a network of its own needs trust."""
    if run.config(trust_code=True).learner.own_network:
        run.config(trust_code)
    return open_agent(run, checkpoint, settings, trust_code=True)
