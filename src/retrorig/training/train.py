"""From a config to a finished run: the parts are made and put together."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retrorig.agents.devices import pick_device, use_threads
from retrorig.agents.learner import QLearner
from retrorig.agents.networks import make_network
from retrorig.agents.noise import NoisyPolicy
from retrorig.agents.policy import QPolicy
from retrorig.config.env import EnvSpec
from retrorig.config.run import Config, preset, read_config
from retrorig.envs.resolve import resolve
from retrorig.matchmaking.build import make_matchmaker
from retrorig.memory.build import make_memory
from retrorig.pool.master import WorkerPool
from retrorig.records import PIXELS, Matchmaker, Policy
from retrorig.report.page import write_report
from retrorig.runs import Run
from retrorig.training.checkpoint import load_network
from retrorig.training.clips import make_clips
from retrorig.training.collect import Collector
from retrorig.training.defaults import source_checkpoint, with_game_defaults, with_named_states
from retrorig.training.examiner import Examiner
from retrorig.training.journal import Journal
from retrorig.training.loop import Progress, Trainer
from retrorig.training.roster import Roster


@dataclass(frozen=True)
class Finished:
    path: Path
    stop: str
    steps: int
    mean_return: float | None


def train(
    config: Config | str | Path,
    *,
    matchmaker: Matchmaker | None = None,
    on_progress: Progress | None = None,
) -> Finished:
    """Train as a config or its file says. Nothing is written until all input has been checked."""
    if not isinstance(config, Config):
        config = read_config(Path(config).expanduser())
    config = with_game_defaults(config)
    run = Run.vacant(config.out, config.env.game)
    device = pick_device(config.device)
    on_pixels = preset("cpu" if device.type == "cpu" else "gpu")
    spec, plan = resolve(config.env.with_defaults(EnvSpec.flatten(on_pixels)[0]))
    config, states = with_named_states(config, plan)
    acting, sampling, matching, choosing = np.random.default_rng([config.seed, 1]).spawn(4)
    roster = Roster(
        matchmaker or make_matchmaker(config, matching),
        {name: states[name] for name in config.states},
        config.workers,
        [stage.from_step for stage in config.matchmaking.stages],
    )

    with ExitStack() as stack:
        pool = WorkerPool(
            spec,
            config.workers,
            roster.first,
            config.seed,
            record=run.replays,
            record_every=config.record_every,
            record_best=config.record_best,
        )
        stack.enter_context(pool)
        pool.load_states(list(states.values()))
        config = config.replace(
            **pool.spec.given(), threads=use_threads(config.threads, config.workers)
        ).with_defaults(on_pixels if PIXELS in pool.frame_shapes else preset("vector"))
        settings, actions = config.learner, len(pool.action_names)
        memory = make_memory(
            pool.frame_shapes, config.env.stack_frames, config.workers, settings, sampling
        )
        if config.init_from:
            network, _ = load_network(source_checkpoint(config.init_from)[1], settings, device)
            network.check_fit(pool.shapes, actions)
        else:
            network = make_network(pool.shapes, actions, settings, config.seed, device)
        explorer: Policy = QPolicy(network, settings.acting, choosing)
        if settings.parameter_noise:
            explorer = NoisyPolicy(network, config.workers, int(choosing.integers(2**31)))
        collector = Collector(pool, explorer, acting)
        examined = [states[name] for name in config.eval_states or config.states]

        run.create(config)
        stack.enter_context(run.training())
        journal = stack.enter_context(closing(Journal(run, config, plan.game)))
        for state in states.values():
            journal.keep_state(state)
        examiner = stack.enter_context(closing(Examiner(config, QPolicy(network), examined)))
        learner = QLearner(network)
        trainer = Trainer(config, run, pool, collector, memory, learner, roster, examiner, journal)
        stop = trainer.train(on_progress or (lambda row: None))
    try:
        if not stop.startswith("SIG"):  # Whoever sent that is waiting.
            make_clips(run)
    finally:
        write_report([run], run.report)
    return Finished(run.path, stop, trainer.steps, journal.mean_return)
