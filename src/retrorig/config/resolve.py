"""Where each setting of a new run comes from."""

from collections.abc import Sequence
from typing import Any

from retrorig.config.env import EnvSpec
from retrorig.config.learner import NETWORK_SETTINGS
from retrorig.config.run import Config
from retrorig.config.settings import preset
from retrorig.envs.resolve import open_game, retro_game
from retrorig.envs.versus import check_two_sided
from retrorig.games.actions import training_actions
from retrorig.games.catalog import Game
from retrorig.games.profiles import Profile, read_profile
from retrorig.games.reading import read_integration
from retrorig.pool.trial import probe
from retrorig.records import PIXELS
from retrorig.runs import Run
from retrorig.selfplay.fixed import first_opponents_controls

_FINE_TUNING_EPSILON = 0.1


def resolve_config(stated: Config, hardware: str) -> Config:
    """`stated` holds the flags and the file. Each source fills what those above it left open."""
    config = stated.with_defaults(_from_earlier_run(stated))
    config = config.with_defaults(first_opponents_controls(config.league.against))
    if config.learner.recurrent:
        config = config.with_defaults(preset("drqn"))
    if game := retro_game(config.env):
        profile = read_profile(game)
        if config.env.fight.observation != "features":
            config = config.with_defaults(profile.train_on.get(hardware, {}))
        config = config.with_defaults(profile.train)
        if not (profile.fight or "actions" in profile.env or config.env.actions):
            config = config.replace(actions=_default_actions(config, game, profile))
    if config.league.active:
        config = _for_a_league(config, bool(stated.states))
    # The picture's size comes first, because the user's wrappers may make a vector of it.
    config = config.with_defaults(EnvSpec.flatten(preset(hardware))[0])
    return config.with_defaults(preset(hardware if _sees_pixels(config) else "vector"))


def _for_a_league(config: Config, states_named: bool) -> Config:
    """The agent takes either side, and meets the CPU only on states that the user has named."""
    check_two_sided(config.env)
    if config.league.cpu_share is None and not (states_named or config.matchmaking.stages):
        config = config.replace(cpu_share=0)
    return config.replace(side="either") if config.env.fight.side == "auto" else config


def _from_earlier_run(config: Config) -> dict[str, Any]:
    """For fine-tuning: its network and, unless the game changes, its environment and states."""
    if not config.init_from:
        return {}
    own_code = {k: v for k, v in config.given().items() if k in ("wrappers", "factory")}
    source = Run.with_checkpoint(config.init_from)[0].config(**own_code)
    stated, names = source.given(), (*NETWORK_SETTINGS, "size", "grey", "frame_stack")
    kept = {name: stated[name] for name in names if name in stated}
    kept["epsilon_start"] = max(_FINE_TUNING_EPSILON, config.learner.epsilon_end)
    games = [retro_game(c.env) or c.env.game for c in (config, source)]
    if "game" not in config.given() or games[0] == games[1]:
        kept |= source.env.given()
        if not config.matchmaking.stages:
            kept["states"] = source.states
    return kept


def _default_actions(config: Config, game: Game, profile: Profile) -> Sequence[str]:
    if config.init_from:  # A network with an output for each basic action keeps those.
        earlier = Run.with_checkpoint(config.init_from)[0].settings()
        if len(earlier.get("actions", ())) == len(game.console.basic_actions):
            return game.console.basic_actions
    integration = read_integration(game, config.env.with_defaults(profile.env).scenario)
    return training_actions(game.console, integration.scenario.get("actions"))


def _sees_pixels(config: Config) -> bool:
    """Only other people's code has to be run to tell. So a Retro game needs no ROM for this."""
    if retro_game(config.env) and not config.env.wrappers:
        return config.env.fight.observation != "features"
    game = open_game(config.env)
    first = game.states.get_all(config.states)[0]
    return PIXELS in probe(game.plan, first, config.deadline_seconds).shapes
