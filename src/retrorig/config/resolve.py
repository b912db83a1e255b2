"""Where each setting of a new run comes from."""

from collections.abc import Sequence
from typing import Any

from retrorig.config.env import EnvSpec
from retrorig.config.learner import MOST_BINNED_VALUE, NETWORK_SETTINGS
from retrorig.config.run import Config
from retrorig.config.settings import preset
from retrorig.envs.matchups import with_chosen_states
from retrorig.envs.resolve import open_game, retro_game
from retrorig.envs.versus import check_two_sided, either_side
from retrorig.games.actions import training_actions
from retrorig.games.catalog import Game
from retrorig.games.fast import native
from retrorig.games.profiles import AS_FIGHT, Profile, read_profile
from retrorig.games.reading import read_integration
from retrorig.games.states import default_state
from retrorig.observations import RAM, picture_shape
from retrorig.pool.distinct import distinct_actions
from retrorig.pool.trial import load_states, probe
from retrorig.runs import Run
from retrorig.selfplay.fixed import first_opponents_controls

_FINE_TUNING_EPSILON = 0.1
_OWN_EXPLORING = {"epsilon_start", "epsilon_end", "epsilon_spread", "parameter_noise", "demos"}
_RAM_BUFFER_BYTES = 2 * 10**9


def resolve_config(stated: Config, hardware: str, trust_code: bool = False) -> Config:
    """`stated` holds the flags and the file. Each source fills what those above it left open."""
    config = stated.with_defaults(_from_earlier_run(stated, trust_code))
    config = with_chosen_states(config, bool(stated.states))
    config = config.with_defaults(first_opponents_controls(config.league.against))
    if config.demos and config.learner.demo_share:
        start = max(_FINE_TUNING_EPSILON, config.learner.epsilon_end)
        config = config.with_defaults({"epsilon_start": start})
    if config.learner.recurrent:
        config = config.with_defaults(preset("drqn"))
    if (game := retro_game(config.env)) and not config.env.raw:
        profile = read_profile(game)
        config = _as_fight_or_not(config, profile)
        if config.env.as_fight:
            config = config.with_defaults(profile.train_on.get(AS_FIGHT, {}))
        if pictures := config.env.fight.observation in ("pixels", "both"):
            tuned = dict(profile.train_on.get(hardware, {}))
            if "layers" in tuned and native.obstacle(game.console):
                del tuned["layers"]  # Only one that the user asks for is worth a refusal.
            config = config.with_defaults(tuned)
        config = config.with_defaults(profile.train)
        if config.env.as_fight and pictures:
            config = config.with_defaults(preset("fight"))
        if not (config.env.as_fight or "actions" in profile.env or config.env.actions):
            config = config.replace(actions=_default_actions(config, game, profile))
    if config.league.active:
        config = _for_a_league(config, bool(stated.states) or any(dict(stated.matchup).values()))
    if not (config.env.as_fight or config.env.raw or any(config.code().values())):
        config = config.with_defaults({"episodic_life": True})  # Without lives it does nothing.
    # The picture's size comes first, because the user's wrappers may make a vector of it.
    config = config.with_defaults(EnvSpec.flatten(preset(hardware))[0])
    if config.learner.heads > 1 or _OWN_EXPLORING & config.given().keys():
        config = config.with_defaults({"search_for_reward": False})
    if config.env.blank_probability:
        config = config.with_defaults({"mask_blanks": True})
    if not _suits_bins(config):
        config = config.with_defaults({"value_bins": 0})
    return _for_what_is_seen(config, hardware, "network" in stated.given())


def _suits_bins(config: Config) -> bool:
    """Whether values are sure to stay within their range, and nothing stated is for a number."""
    env, learner = config.env, config.learner
    if learner.heads > 1 or learner.prior_scale or "huber_delta" in config.given():
        return False
    if not (game := retro_game(env)):
        env = open_game(env).spec
    elif env.as_fight:
        weights = env.fight.dealt_weight, env.fight.taken_weight, env.fight.round_weight
        theirs = env.reward or env.wrappers or read_integration(game, env.scenario).users_own
        return not theirs and max(map(abs, weights)) <= MOST_BINNED_VALUE
    elif not env.raw:
        env = env.with_defaults(read_profile(game).env)
    clipped = env.clip_rewards and not env.wrappers  # Those come after the clipping.
    return clipped and learner.gamma <= 1 - 1 / MOST_BINNED_VALUE


def _as_fight_or_not(config: Config, profile: Profile) -> Config:
    """Where the profile only prefers a fight, settings written for the plain game keep that."""
    env, preferred = config.env, profile.train.get("as_fight")
    if not profile.fight or env.as_fight is not None:
        return config
    plain_code = (
        env.wrappers
        or env.reward
        or env.actions
        or env.buttons != "auto"
        or env.scenario != "scenario"
    )
    needed = config.league.active or config.learner.side_loss
    return config.replace(
        as_fight=bool(needed or profile.rules_for(env) or (preferred and not plain_code))
    )


def _for_a_league(config: Config, states_named: bool) -> Config:
    """The agent takes either side. Self-play alone would leave it helpless against the CPU."""
    game = check_two_sided(config.env)
    if config.league.cpu_share is None and not (states_named or config.matchmaking.stages):
        if not config.league.self_play:
            config = config.replace(cpu_share=0)
        elif not config.states:
            levels = (rules := read_profile(game).fight) and rules.levels
            harder_half = f"@{levels // 2 + 1}..{levels}" if levels else ""
            config = config.replace(states=[default_state(game) + harder_half])
    if config.env.fight.side != "auto":
        return config
    return config.replace(side=either_side(config.env))


def _from_earlier_run(config: Config, trust_code: bool) -> dict[str, Any]:
    """For fine-tuning: its network and, unless the game changes, its environment and states."""
    if not config.init_from:
        return {}
    own_code = {k: v for k, v in config.given().items() if k in config.code() and k != "game"}
    source = Run.with_checkpoint(config.init_from)[0].config(trust_code, **own_code)
    stated, names = source.given(), (*NETWORK_SETTINGS, "size", "grey", "frame_stack")
    kept = {name: stated[name] for name in names if name in stated}
    kept["epsilon_start"] = max(_FINE_TUNING_EPSILON, config.learner.epsilon_end)
    games = [retro_game(c.env) or c.env.game for c in (config, source)]
    if "game" not in config.given() or games[0] == games[1]:
        kept |= source.env.given() | {"as_fight": source.env.as_fight or None}
        kept |= {"episodic_life": False} if config.league.active else {}
        if "scenario" in config.given():
            kept["obey_scenario"] = True
        if not config.matchmaking.stages:
            kept["states"] = source.states
    return kept


def _default_actions(config: Config, game: Game, profile: Profile) -> Sequence[str]:
    env = config.env.with_defaults(profile.env)
    listed = read_integration(game, env.scenario).scenario.get("actions")
    actions = training_actions(game.console, listed)
    if config.init_from:  # The network keeps the meaning of its outputs, or at least their number.
        earlier = Run.with_checkpoint(config.init_from)[0].settings().get("actions", ())
        if len(earlier) == len(game.console.basic_actions):
            return game.console.basic_actions
        return earlier if earlier and set(earlier) <= set(actions) else actions
    if game.rom is None or env.wrappers or env.buttons != "auto":
        return actions
    return distinct_actions(env, actions, config.states)


def _for_what_is_seen(config: Config, hardware: str, network_stated: bool) -> Config:
    """Only other people's code has to be run to tell. So a Retro game needs no ROM for this."""
    env = config.env
    if retro_game(env) and not (env.wrappers or env.reward or env.fight.observation == "ram"):
        return config.with_defaults(
            preset("vector" if env.fight.observation == "features" else hardware)
        )
    game = open_game(env)
    shapes = probe(game.plan, load_states(game, config.states)[0], config.deadline_seconds).shapes
    if picture_shape(shapes):
        return config.with_defaults(preset(hardware))
    if RAM in shapes:
        fitting = min(config.learner.buffer_size, _RAM_BUFFER_BYTES // shapes[RAM][0])
        config = config.with_defaults({"buffer_size": fitting})
    if not (network_stated or config.learner.own_network):  # A game's preset is for its pictures.
        config = config.replace(network="mlp")
    return config.with_defaults(preset("vector"))
