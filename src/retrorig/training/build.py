"""Making a trainer's parts, and putting them together."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import numpy as np

from retrorig.agents.agent import Agent
from retrorig.agents.devices import hardware_of, pick_device, use_threads
from retrorig.agents.networks import make_network
from retrorig.checkpoints.file import read_policy
from retrorig.checkpoints.rotation import Checkpoints
from retrorig.config.machine import keep_freed_memory, suited_threads
from retrorig.config.run import Config
from retrorig.demos.reading import find_recordings, read_demos
from retrorig.envs.resolve import OpenGame, open_game, with_stack_default
from retrorig.envs.stack import stacked_shapes
from retrorig.errors import InputError, needing_extra
from retrorig.evaluation.evaluator import Evaluator
from retrorig.files import make_folder
from retrorig.games.states import State
from retrorig.interfaces import Matchmaker
from retrorig.matchmaking.assigner import StateAssigner
from retrorig.pool.protocol import Greeting
from retrorig.pool.trial import load_states, probe
from retrorig.records import Demo
from retrorig.rollout.collector import Collector, LocalCollector
from retrorig.rollout.opponents import views_of
from retrorig.rollout.runner import Runner, open_pool
from retrorig.runs import Run
from retrorig.selfplay.fixed import keep_opponents, open_opponents
from retrorig.selfplay.league import League
from retrorig.training.logger import Callback, Logger
from retrorig.training.loop import Trainer
from retrorig.training.pins import PinServer
from retrorig.training.states import with_named_states, with_versus_apart
from retrorig.training.stops import Stops


def build_trainer(
    stack: ExitStack,
    config: Config,
    run: Run,
    callbacks: Mapping[str, Callback],
    matchmaker: Matchmaker | None = None,
    ray: str | None = None,
    trust_code: bool = False,
    new: bool = False,
    saved: dict[str, Any] | None = None,
) -> Trainer:
    """A trainer at the start, or at a `saved` checkpoint. The folder is written to last."""
    held = stack.enter_context(ExitStack())  # The folder is let go after all that writes there.
    game = open_game(config.env)
    if config.learner.side_loss and not game.plan.rules:
        raise InputError(
            "side_loss predicts what a fighter's profile reads from RAM, and "
            f"{config.env.game} has no such profile. Leave it out."
        )
    if new and config.league.active:
        config = with_versus_apart(config, game)
    config, states = with_named_states(config, game)
    fixed = open_opponents(config.league.against, config, trust_code)
    opponents = [agent.as_opponent(name) for name, agent in fixed.items()]
    rngs = np.random.default_rng([config.seed, 1]).spawn(5)
    acting, sampling, matching, exploring, pairing = rngs
    load_states(game, list(states.values()))
    recordings = find_recordings(config.demos, game)
    demos = read_demos(recordings, config, game)
    starts = [demo.starts for demo in demos if demo.starts]
    states |= {start.state.name: start.state for one in starts for start in one}
    assigner = StateAssigner(config, states, matchmaker, matching, starts)

    views, pool = views_of(opponents) + [game.spec] * config.league.self_play, None
    if ray is None:
        pool = stack.enter_context(open_pool(config, game, assigner.first, run.replays, views))
        greeting = pool.greeting
    else:
        with needing_extra("Training on a cluster", "ray", "ray"):
            from retrorig.rollout.cluster.collector import RayCollector
            from retrorig.rollout.cluster.connect import connected
        stack.enter_context(connected(ray))
        plan = replace(game.plan, labels=bool(config.learner.side_loss))
        greeting = probe(plan, assigner.first[0], config.deadline_seconds)
    config = _settled(config, game, greeting).replace(against=list(fixed))
    agent = _make_agent(config, greeting, saved, sampling, exploring, demos)
    league, checkpoints = None, Checkpoints(run, agent.buffer)
    if config.league.active:
        league = League(config, run, pool, assigner, agent, checkpoints, opponents, pairing)
    collector: Collector
    if pool:
        collector = LocalCollector(pool, Runner(pool, acting, league.opponents if league else None))
    else:
        pick = league.pick if league else None
        collector = RayCollector(config, run, game.plan, assigner.first, views, pick)
        stack.callback(collector.close)
    evaluator = stack.enter_context(closing(Evaluator(config, game, states, opponents)))

    logger = stack.enter_context(closing(Logger(run, config, callbacks)))
    pins, stops = PinServer(run, game, assigner, collector.workers), Stops(config, logger)
    trainer = Trainer(
        config, run, agent, collector, assigner, league, evaluator, logger, checkpoints, pins, stops
    )

    if new:
        run.create()
        held.enter_context(run.training())
        keep_opponents(run, fixed)
        for name, playable in recordings.items():
            shutil.copyfile(playable.path, make_folder(run.demos) / f"{name}.bk2")
        for state in states.values():
            pins.keep_state(state)
    if pool and pool.recording:
        pool.recording.folder = run.replays.absolute()  # Now it follows a rename.
    if saved:
        _resume(trainer, saved, game, states)
    else:
        trainer.start()
    run.rewind(agent.steps)
    run.write_config(config.replace(demos=[f"{run.demos.name}/{name}.bk2" for name in recordings]))
    logger.open_tensorboard(agent.steps)
    return trainer


def _settled(config: Config, game: OpenGame, greeting: Greeting) -> Config:
    """With the game's own defaults and this machine's threads, as the run stores it."""
    on_cpu = hardware_of(config.device) == "cpu"
    threads = config.threads or (suited_threads(config.learner.network) if on_cpu else 1)
    return config.replace(threads=threads, **with_stack_default(game.spec, greeting.shapes).given())


def _make_agent(
    config: Config,
    greeting: Greeting,
    saved: dict[str, Any] | None,
    sampling: np.random.Generator,
    exploring: np.random.Generator,
    demos: Sequence[Demo],
) -> Agent:
    use_threads(config.threads)
    keep_freed_memory()
    shapes = stacked_shapes(greeting.shapes, config.env.frame_stack)
    actions, device = len(greeting.action_names), pick_device(config.device)
    if not actions:
        raise InputError(
            f"DQN needs Discrete actions, and these are {greeting.action_space}. Add a wrapper "
            "that numbers them, as a discretizer does; or set buttons = auto to get ours."
        )
    if config.init_from and not saved:
        network = read_policy(Run.with_checkpoint(config.init_from)[1], config)[0].network
        network.check_fit(shapes, actions)
    else:
        network = make_network(
            shapes,
            actions,
            config.learner,
            config.seed,
            device,
            greeting.action_names,
            config.env.frame_stack,
        )
    return Agent(config, network, greeting.shapes, sampling, exploring, demos)


def _resume(
    trainer: Trainer, saved: dict[str, Any], game: OpenGame, states: dict[str, State]
) -> None:
    run = trainer.run
    try:
        played = [one[key] for one in saved["pool"]["lanes"] for key in ("state", "next_state")]
        for name in {*played, *saved["roster"]["pins"].values()} - set(states):  # Those assigned.
            (states[name],) = load_states(game, [run.own_state(name)])
        trainer.resume(saved, states)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"The checkpoint does not fit the config.toml of {run.location} ({error!r:.200}). "
            "Undo any edit to the workers, states, network or replay buffer there."
        ) from None
