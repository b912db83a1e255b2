"""From a config to a finished run: defaults are filled in and the parts put together."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from retrorig.agents.devices import pick_device, use_threads
from retrorig.agents.dqn import DQN
from retrorig.agents.networks import make_network
from retrorig.agents.policy import QPolicy
from retrorig.config.env import EnvSpec
from retrorig.config.run import DEFAULT_STEPS, Config, preset
from retrorig.envs.resolve import retro_game
from retrorig.games.profiles import read_profile
from retrorig.games.states import write_state
from retrorig.memory.frames import FrameStore
from retrorig.memory.transitions import TransitionMemory
from retrorig.pool.master import WorkerPool
from retrorig.records import PIXELS
from retrorig.runs import Run
from retrorig.training.checkpoint import describe_network
from retrorig.training.collect import Collector
from retrorig.training.journal import Journal
from retrorig.training.loop import Progress, Trainer


@dataclass(frozen=True)
class Finished:
    run: Run
    stop: str
    steps: int
    mean_return: float | None


def train(config: Config, on_progress: Progress = lambda row: None) -> Finished:
    """What the user stated comes first, then the game's profile, then a preset."""
    run = Run.vacant(config.out, config.env.game)
    device = pick_device(config.device)
    if game := retro_game(config.env):
        config = config.with_defaults(read_profile(game).train)
    if not (config.steps or config.minutes or config.target_return is not None):
        config = config.replace(steps=DEFAULT_STEPS)
    on_pixels = preset("cpu" if device.type == "cpu" else "gpu")
    spec = config.env.with_defaults(EnvSpec.flatten(on_pixels)[0])

    with WorkerPool(spec, config.workers, config.states, config.seed) as pool:
        states = pool.load_states(config.states)
        config = config.replace(
            **pool.spec.given(),
            states=[state.name for state in states],
            threads=use_threads(config.threads, config.workers),
        ).with_defaults(on_pixels if PIXELS in pool.frame_shapes else preset("vector"))
        settings = config.learner
        acting, sampling = np.random.default_rng([config.seed, 1]).spawn(2)
        store = FrameStore(
            pool.frame_shapes, config.env.stack_frames, config.workers, settings.memory_steps
        )
        memory = TransitionMemory(store, settings.n_step, settings.discount, sampling)
        network = make_network(pool.shapes, len(pool.action_names), settings, config.seed, device)
        collector = Collector(pool, QPolicy(network), acting)

        run.create(config)
        for state in states:
            if game and state.packed:
                write_state(run.states / f"{state.name}.state", state.payload, game)
        with closing(Journal(run, config.recent_games)) as journal:
            learner, description = DQN(network, settings), describe_network(network)
            trainer = Trainer(
                config, run, collector, memory, learner, journal, description, on_progress
            )
            return Finished(run, trainer.train(), trainer.steps, journal.mean_return)
