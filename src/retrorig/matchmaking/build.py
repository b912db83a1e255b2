"""The matchmaker that a config names."""

from collections.abc import Sequence

import numpy as np

from retrorig.config.run import Config
from retrorig.interfaces import Matchmaker
from retrorig.matchmaking.curricula import Adaptive, Backward, Curriculum, Ladder
from retrorig.matchmaking.schedules import Fixed, Mixed, Stages, Weighted
from retrorig.matchmaking.tally import Tally
from retrorig.records import Start


def make_matchmaker(
    config: Config,
    rng: np.random.Generator,
    recordings: Sequence[Sequence[Start]] = (),
    ladders: Sequence[Sequence[str]] = (),
) -> Matchmaker:
    """Make the matchmaker of a config whose states are bare names, and which is no longer auto."""
    league = config.league
    solo = _for_states(config, rng, ladders)
    solo = Backward(recordings, solo, rng) if recordings else solo
    if not league.active:
        return solo
    return Mixed(solo, league.cpu_share or 0, league.versus_states, rng.spawn(1)[0])


def _for_states(
    config: Config, rng: np.random.Generator, ladders: Sequence[Sequence[str]]
) -> Matchmaker:
    settings, states, workers = config.matchmaking, config.states, config.workers
    tally = Tally(config.recent_episodes, settings.win_return)
    match settings.matchmaker:
        case "weighted":
            return Weighted(states, settings.weights or [1] * len(states), rng)
        case "stages":
            return Stages({stage.from_step: stage.states for stage in settings.stages}, workers)
        case "ladder":
            return Ladder(states, workers, settings)
        case "curriculum":
            return Curriculum(ladders, tally, settings, rng)
        case "adaptive":
            return Adaptive(states, tally, settings.floor_share, rng)
    return Fixed(states, workers)
