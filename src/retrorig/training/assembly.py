"""Making a trainer's parts, and putting them together."""

from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from retrorig.agents.devices import pick_device, use_threads
from retrorig.agents.learner import QLearner
from retrorig.agents.networks import make_network
from retrorig.agents.noise import make_explorer
from retrorig.agents.policy import QPolicy
from retrorig.config.env import EnvSpec
from retrorig.config.machine import suited_threads
from retrorig.config.run import Config
from retrorig.envs.resolve import resolve
from retrorig.errors import InputError, needing_extra
from retrorig.games.states import State
from retrorig.matchmaking.build import make_matchmaker
from retrorig.memory.archive import Archive
from retrorig.memory.build import make_memory
from retrorig.records import PIXELS, Matchmaker
from retrorig.runs import Run
from retrorig.training.checkpoint import load_network
from retrorig.training.collect import Collector, open_pool
from retrorig.training.defaults import with_named_states
from retrorig.training.examiner import Examiner
from retrorig.training.feed import Feed, LocalFeed
from retrorig.training.journal import Journal
from retrorig.training.league.guests import keep_guests, open_guests
from retrorig.training.league.members import League
from retrorig.training.loop import Trainer
from retrorig.training.presets import general_preset, hardware_of
from retrorig.training.rivals import views_of
from retrorig.training.roster import Roster
from retrorig.training.saves import Saves


def assemble(
    stack: ExitStack,
    config: Config,
    run: Run,
    matchmaker: Matchmaker | None,
    new: bool,
    tree: dict[str, Any] | None = None,
    ray: str | None = None,
) -> Trainer:
    """A trainer at the start or at a checkpoint's `tree`. The folder is written to last."""
    device = pick_device(config.device)
    if ray is not None and config.league.active:
        raise InputError("A league is played on one machine. Leave out --ray.")

    def defaults(pixels: bool) -> dict[str, Any]:
        """A run that exists keeps its ways, whatever later releases' presets add."""
        return general_preset(hardware_of(device), pixels) if new else {}

    spec, plan = resolve(config.env.with_defaults(EnvSpec.flatten(defaults(pixels=True))[0]))
    config, states = with_named_states(config, plan)
    guests = open_guests(config.league.against, spec, config.device)
    rivals = [guest.as_rival(name) for name, guest in guests.items()]
    views = views_of(rivals) + [spec] * config.league.self_play
    config = config.replace(against=list(guests))
    rngs = np.random.default_rng([config.seed, 1]).spawn(5)
    acting, sampling, matching, choosing, pairing = rngs
    roster = Roster(
        matchmaker or make_matchmaker(config, matching),
        {name: states[name] for name in (*config.states, *config.league.versus_states)},
        config.workers,
        [stage.from_step for stage in config.matchmaking.stages],
        own=matchmaker is not None,
    )
    if ray is not None:
        with needing_extra("Training on a cluster", "ray", "ray"):
            from retrorig.training.cluster.connect import connected
            from retrorig.training.cluster.feed import ClusterFeed
        stack.enter_context(connected(ray))
    # On a cluster, one worker here only shows the game's shapes, and that it can be played at all.
    seated = roster.first if ray is None else roster.first[:1]
    config = config.replace(**spec.given())
    pool = stack.enter_context(open_pool(config, seated, run.replays, views=views))
    pool.load_states(list(states.values()))
    config = config.replace(**pool.spec.given()).with_defaults(
        defaults(PIXELS in pool.frame_shapes)
    )
    if not config.threads:
        threads = suited_threads(config.learner.network) if device.type == "cpu" else 1
        config = config.replace(threads=threads)
    use_threads(config.threads)

    settings, actions = config.learner, len(pool.action_names)
    memory = make_memory(
        pool.frame_shapes, pool.spec.stack_frames, config.workers, settings, sampling
    )
    if config.init_from and not tree:
        network, _ = load_network(Run.with_checkpoint(config.init_from)[1], settings, device)
        network.check_fit(pool.shapes, actions)
    else:
        network = make_network(pool.shapes, actions, settings, config.seed, device)
    learner = QLearner(network)
    feed: Feed
    league = None
    if config.league.active:
        league = League(config, run, pool, roster, learner.agent, rivals, pairing)
    if ray is None:
        explorer = make_explorer(network, config.workers, choosing)
        collector = Collector(pool, explorer, acting, league.rivals if league else None)
        feed = LocalFeed(pool, collector, memory, settings)
    else:
        pool.close()
        cluster = ClusterFeed(config, run, pool, roster.first, [*states.values()], memory, learner)
        feed = stack.enter_context(closing(cluster))
    examiner = Examiner(config, QPolicy(learner.agent), states, rivals)
    stack.enter_context(closing(examiner))

    if new:
        run.create()
        stack.enter_context(run.training())
        keep_guests(run, guests)
    steps = tree["steps"] if tree else 0
    journal = stack.enter_context(closing(Journal(run, config, plan.game, steps)))
    saves = Saves(run, Archive(run.checkpoints / "memory", memory))
    outline = {"shapes": pool.shapes, "actions": actions}
    trainer = Trainer(
        config, run, outline, feed, memory, learner, roster, examiner, journal, saves, league
    )
    for state in states.values() if new else ():
        journal.keep_state(state)
    run.rewind(steps)
    if tree:
        _resume(trainer, tree, states)
    else:
        trainer.start()
    run.write_config(config)
    return trainer


def _resume(trainer: Trainer, tree: dict[str, Any], states: dict[str, State]) -> None:
    run = trainer.run
    try:
        played = [lane[key] for lane in tree["pool"]["lanes"] for key in ("state", "next_state")]
        for name in {*played, *tree["roster"]["pins"].values()} - set(states):  # Those assigned.
            (states[name],) = trainer.feed.seats.load_states([run.own_state(name)])
        trainer.resume(tree, states)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"The checkpoint does not fit {run.config_path} ({error!r:.200}). Undo any edit to "
            "the workers, states, network or memory there."
        ) from None
