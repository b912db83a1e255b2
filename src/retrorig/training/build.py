"""Making a trainer's parts, and putting them together."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from retrorig.agents.devices import hardware_of
from retrorig.buffers.archive import Archive
from retrorig.config.host import suited_groups, suited_threads
from retrorig.config.resolve import with_stack_default
from retrorig.config.run import CHANGEABLE, Config
from retrorig.demos.reading import Demos
from retrorig.envs.memory import knowledge_in
from retrorig.errors import InputError, needing_extra
from retrorig.evaluation.evaluator import Evaluator
from retrorig.evaluation.opponents import keep_opponents, open_opponents
from retrorig.interfaces import Matchmaker
from retrorig.matchmaking.assigner import StateAssigner
from retrorig.pool.isolated import load_states, probe
from retrorig.pool.protocol import EnvInfo
from retrorig.records import State
from retrorig.rollout.collector import Collector, LocalCollector
from retrorig.rollout.opponents import specs_of
from retrorig.rollout.runner import Runner, open_pool
from retrorig.roster.specials import settle_specials
from retrorig.selfplay.league import League
from retrorig.store.rotation import Checkpoints
from retrorig.store.run import Run
from retrorig.tasks.matchups import by_level
from retrorig.tasks.opening import OpenGame, open_game
from retrorig.tasks.own_copy import with_own_copy
from retrorig.tasks.versus import check_two_sided
from retrorig.training.changes import starts_of
from retrorig.training.evaluating import Evaluations
from retrorig.training.exploiters import Exploiters
from retrorig.training.logger import Callback, Logger
from retrorig.training.loop import Trainer
from retrorig.training.new_agent import make_agent
from retrorig.training.requests import RequestServer
from retrorig.training.starts import with_named_states, with_versus_apart
from retrorig.training.stops import Stops
from retrorig.training.summary import describe_change, setup, summary


def build_trainer(
    stack: ExitStack,
    config: Config,
    run: Run,
    callbacks: Mapping[str, Callback],
    matchmaker: Matchmaker | None = None,
    ray: str | None = None,
    trust_code: bool = False,
    stored: Config | None = None,
    saved: dict[str, Any] | None = None,
) -> Trainer:
    """Return a new run's trainer, or that of a run with a `stored` config and any checkpoint.

    The folder is written to last.
    """
    held = stack.enter_context(ExitStack())  # The folder is let go after all that writes there.
    game = open_game(config.env)
    if config.league.active:
        check_two_sided(game.spec)
    has_new_states = not stored or stored.states != config.states
    if stored and has_new_states:  # The run's own copies keep their names.
        for copy in sorted(run.states.glob("*.state")):
            with suppress(InputError):
                game.states.get(copy)
    if has_new_states and config.league.active:
        config = with_versus_apart(config, game)
    config, states = with_named_states(config, game)
    fixed = open_opponents(config.league.against, config, trust_code)
    opponents = [agent.as_opponent(name) for name, agent in fixed.items()]
    rngs = np.random.default_rng([config.seed, 1]).spawn(5)
    acting, sampling, matching, exploring, pairing = rngs
    load_states(game, list(states.values()))
    moves = settle_specials(game.build_spec, states.values())
    recordings = Demos(config, game, run)
    demos = recordings.demos
    starts = [demo.starts for demo in demos if demo.starts]
    states |= {start.state.name: start.state for one in starts for start in one}
    ladders = by_level(game.states, game.build_spec.rules, config.states)
    assigner = StateAssigner(config, states, matchmaker, matching, starts, ladders)

    opponent_specs = specs_of(opponents) + [game.spec] * config.league.self_play
    pool = None
    if ray is None:
        pool = stack.enter_context(
            open_pool(config, game, assigner.first, run.replays, opponent_specs)
        )
        env_info = pool.env_info
    else:
        with needing_extra("Training on a cluster", "ray", "ray"):
            from retrorig.rollout.cluster.collector import RayCollector
            from retrorig.rollout.cluster.connect import connected
        stack.enter_context(connected(ray))
        build_spec = replace(game.build_spec, labels=bool(config.learner.side_loss))
        env_info = probe(build_spec, assigner.first[0], config.deadline_seconds)
    config = _settled(config, game, env_info).replace(against=list(fixed))
    agent = make_agent(config, env_info, saved, sampling, exploring, demos)
    inherited = [knowledge_in(agent.eval_policy.wrapper_memory)] * config.workers
    if pool and any(inherited):
        pool.remember(inherited)
    league = None
    checkpoints = Checkpoints(run, Archive(agent.buffer) if agent.buffer else None)
    if config.league.active:
        league = League(config, run, pool, assigner, agent, checkpoints, opponents, pairing)
    collector: Collector
    if pool:
        runner = Runner(pool, acting, league.opponents if league else None, config.groups)
        collector = LocalCollector(pool, runner)
    else:
        pick = league.pick if league else None
        collector = RayCollector(config, run, game.build_spec, assigner.first, opponent_specs, pick)
        stack.callback(collector.close)
        collector.remember(inherited)
    evaluator = stack.enter_context(closing(Evaluator(config, game, states, opponents)))

    logger = stack.enter_context(closing(Logger(run, config, callbacks)))
    stops = Stops(config, logger)
    requests = RequestServer(config, run, game, agent, assigner, collector.workers, logger, stops)
    parts = (logger, checkpoints, requests, stops)
    evaluations = stack.enter_context(closing(Evaluations(config, run, agent, evaluator, *parts)))
    exploiters = None
    if league:
        versus = [states[name] for name in config.league.versus_states]
        exploiters = Exploiters(config, run, game, versus, agent, league, requests, stops)
    trainer = Trainer(
        config, run, agent, collector, assigner, league, exploiters, evaluations, *parts
    )

    if not stored:
        print(summary(config, game, env_info, agent.policy.network, moves), file=sys.stderr)
        run.create()
        held.enter_context(run.training())
        keep_opponents(run, fixed)
    for state in states.values() if has_new_states else ():
        requests.keep_state(state)
    if pool and pool.recording:
        pool.recording.folder = run.replays.absolute()  # Now it follows a rename.
    earlier = {}
    if stored:
        names = [state.name for state in game.states.get_all(stored.states)]
        earlier = _changeable(stored.replace(states=names))
    if saved:
        saved["settings"] = earlier | saved["settings"]
        _resume(trainer, saved, game, states)
    else:
        trainer.start()
    run.rewind(agent.steps)
    run.log_event(agent.steps, "setup", **setup(config, agent.policy.network))
    _note_changes(trainer, earlier)
    run.write_config(with_own_copy(run, config).replace(demos=recordings.keep_in(run)))
    logger.open_tensorboard(agent.steps)
    return trainer


def _changeable(config: Config) -> dict[str, Any]:
    flat = config.flat()
    return {name: flat[name] for name in CHANGEABLE} | starts_of(config)


def _note_changes(trainer: Trainer, earlier: dict[str, Any]) -> None:
    """Log how a resume's settings differ from the `earlier` ones, and save the run with them."""
    config, run, steps = trainer.config, trainer.run, trainer.agent.steps
    now = _changeable(config)
    if not (changed := {n: [old, now[n]] for n, old in earlier.items() if old != now[n]}):
        return
    run.log_event(steps, "change", **changed)
    print(*map(describe_change, changed.items()), sep="\n", file=sys.stderr)
    if "states" in changed:
        run.baselines.unlink(missing_ok=True)
        if set(config.eval_states) <= set(config.states):
            trainer.checkpoints.retire_best(steps)
    trainer.checkpoint()


def _settled(config: Config, game: OpenGame, env_info: EnvInfo) -> Config:
    """Return the config as the run stores it, with its stack and this machine's threads."""
    on_cpu = hardware_of(config.device) == "cpu"
    threads = config.threads or (suited_threads(config.learner.large_network) if on_cpu else 1)
    groups = config.groups or suited_groups(config.workers)
    env = with_stack_default(game.spec, env_info.shapes)
    return config.replace(threads=threads, groups=groups, **env.given())


def _resume(
    trainer: Trainer, saved: dict[str, Any], game: OpenGame, states: dict[str, State]
) -> None:
    run = trainer.run
    try:
        workers = saved["pool"]["workers"]
        played = [one[key] for one in workers for key in ("state", "next_state")]
        played += [one["under_way"]["told_state"] for one in workers if one.get("under_way")]
        for name in {*played, *saved["assigner"]["pins"].values()} - set(states):  # Those assigned.
            (states[name],) = load_states(game, [run.own_state(name)])
        trainer.resume(saved, states)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"The checkpoint does not fit the config.toml of {run.location} ({error!r:.200}). "
            "Undo any edit to the workers, states, network or replay buffer there."
        ) from None
