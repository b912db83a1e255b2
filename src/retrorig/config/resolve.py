"""Where each setting gets its value. Nothing here reads a user's file or starts a game."""

from collections import ChainMap
from dataclasses import dataclass, field

from retrorig.config.budget import sizes
from retrorig.config.env import EnvSpec, FightSpec
from retrorig.config.learner import MOST_BINNED_VALUE
from retrorig.config.profile import Profile
from retrorig.config.run import Config
from retrorig.config.settings import Layer, read_preset, refuse
from retrorig.observations import RAM, Shapes, picture_shape

_RAW = {
    "buttons": "filtered",
    "noop_max_frames": 0,
    "frame_skip": 1,
    "max_pool": False,
    "grey": False,
    "resize": False,
    "frame_stack": 1,
    "clip_rewards": False,
    "max_episode_steps": 108_000,
}
_NO_FRAMES = {"frame_skip": 1, "noop_max_frames": 0, "max_pool": False, "clip_rewards": False}
_BACKWARD = {"n_step": 1, "double_q": False, "prioritized": False, "advantage_learning": 0}
_SELF_PLAY = {"exploiter_every_steps": 1_000_000, "dummy_share": 0.15}
_FOR_FIGHTS = frozenset({*FightSpec.model_fields, "side_loss"})
_OWN_EXPLORING = {"epsilon_start", "epsilon_end", "epsilon_spread", "parameter_noise", "demos"}
_MOST_ROUNDS = 5
_FINE_TUNING_EPSILON = 0.1
_RAM_BUFFER_BYTES = 2 * 10**9


@dataclass(frozen=True)
class GameFacts:
    """What `resolve` has to know of a game."""

    name: str
    """The name or path that finds the game again."""
    is_retro: bool = False
    has_frames: bool = True
    """Whether a step is a frame of a console, on which action 0 is idle."""
    has_sprites: bool = False
    """Whether its core can draw the sprites alone."""
    profile: Profile = field(default_factory=Profile)
    actions: tuple[str, ...] = ()
    """The button combinations that are listed for the game."""
    moves: tuple[str, ...] = ()
    """The actions that a fighter's rules give."""
    default_state: str = ""
    scenario_payees: int = 0
    """How many players a scenario of the user's own has a reward for."""
    shapes: Shapes | None = None
    """The shapes of one frame, where only running the environment could tell them."""


def resolve(
    stated: Config, game: GameFacts, earlier: Layer | None = None, hardware: str | None = None
) -> Config:
    """Fill in what the flags and the file leave open: from an earlier run, the game, and defaults.

    With `hardware`, the layers for training join in. None of them holds a part of the task, so
    the task is the same with them and without.
    """
    chosen = {**(earlier or {}), **stated.given(), "game": game.name}
    of_game = game_layer(chosen, game)
    task = Config.merged(of_game, chosen)
    training = _training_layer(task, game, hardware) if hardware else {}
    layers = ChainMap(chosen, _implied(Config.merged(of_game, training, chosen)), training, of_game)
    config = Config(**layers)
    if hardware:
        config = Config.merged(_general_layer(config, game, hardware), layers)
        config = Config.merged(_suited_layer(config, game), config.given())
    refuse([*_unfit_settings(config, game), *config.faults()])
    return config


def game_layer(chosen: Layer, game: GameFacts) -> dict:
    """Return the defaults of every environment of a game."""
    if not game.is_retro:
        return {"as_fight": False} | ({} if game.has_frames else _NO_FRAMES)
    by_buttons = {"as_fight": False, "actions": game.actions}
    if chosen.get("raw"):
        return by_buttons
    profile = game.profile
    prefers_fight = bool(profile.fight and profile.env.get("as_fight", True))
    if profile.fight and chosen.get("as_fight", prefers_fight and chosen.get("players") != 2):
        return {"actions": game.moves, "clip_rewards": False, **profile.env, "as_fight": True}
    unfit = _FOR_FIGHTS | ({"actions"} if prefers_fight else set())  # Those would be macros.
    return by_buttons | _without(profile.env, unfit | {"as_fight"}) | dict(profile.no_fight)


def with_stack_default(spec: EnvSpec, frame_shapes: Shapes) -> EnvSpec:
    """Leave a vector unstacked by default, and a picture whose channels are a stack already."""
    return EnvSpec.merged(_stack_layer(frame_shapes), spec.given())


def _stack_layer(frame_shapes: Shapes) -> Layer:
    picture = picture_shape(frame_shapes)
    return {} if picture and picture[0] in (1, 3) else {"frame_stack": 1}


def _implied(config: Config) -> dict:
    """Return the settings that some options bring along."""
    env, learner = config.env, config.learner
    implications: list[tuple[object, Layer]] = [
        (env.raw, _RAW),
        (env.reward, {"clip_rewards": False}),
        (env.observation == "ram", {"frame_stack": 1}),
        (env.blank_probability, {"mask_blanks": True}),
        (learner.backward_update, _BACKWARD),
        (learner.parameter_noise, {"layer_norm": True}),
        (config.league.snapshot_win_rate is not None, {"snapshot_every_steps": 0}),
    ]
    return {name: value for holds, layer in implications if holds for name, value in layer.items()}


def _training_layer(task: Config, game: GameFacts, hardware: str) -> dict:
    """Return what the algorithm's preset and the game's profile say of learning."""
    profile = Profile() if task.env.raw else game.profile
    pixels = {**profile.pixels, **profile.sizes.get(hardware, {})}
    # Unless its own figure is always the left one, a fighter knows that only by its colours.
    if pixels.get("layers") == "silhouettes" and not (task.env.grey and _is_mirrored(task.env)):
        pixels["layers"] = "sprites" if game.has_sprites else "all"
    of_game = {**profile.train, **_for_pictures(pixels, task, game)}
    of_game |= profile.fighting if task.env.as_fight else {}
    algo = read_preset(f"algos/{Config.merged(of_game, task.given()).learner.algo}")
    if not _sees_pictures(task, game):
        algo.pop("network", None)
    return _without(of_game, frozenset() if task.env.as_fight else _FOR_FIGHTS) | algo


def _general_layer(config: Config, game: GameFacts, hardware: str) -> dict:
    """Return the presets that hold for any game."""
    fight = read_preset("fight") if config.env.as_fight else {}
    layer = _for_pictures(sizes(config, hardware) | fight, config, game)
    if config.learner.network != "conv-axes":
        layer.pop("channels", None)
    # In grey, one thing can look like another, or like the ground. A fight has ways of its own to
    # tell its figures apart, and the user's code may count on the channels that it gets.
    stays_grey = config.env.as_fight or config.env.wrappers or config.learner.own_network
    if _sees_pictures(config, game) and not stays_grey:
        layer["grey"] = False
    if "workers" in layer:  # A preset gives the least, and the machine may suit more.
        layer["workers"] = max(layer["workers"], config.workers)
    if not _sees_pictures(config, game):
        layer |= read_preset("vector")
    if game.shapes or config.env.observation == "features":
        layer |= _stack_layer(game.shapes or {})
    if game.shapes and RAM in game.shapes:
        fitting = _RAM_BUFFER_BYTES // game.shapes[RAM][0]
        layer["buffer_size"] = min(config.learner.buffer_size, fitting)
    return layer


def _for_pictures(layer: Layer, config: Config, game: GameFacts) -> dict:
    """Keep what applies. Wrappers that make a vector of a picture still get the picture's size."""
    if _sees_pictures(config, game):
        return dict(layer)
    return _without(layer, set(layer) - set(EnvSpec.leaves())) if config.env.shows_screen else {}


def _sees_pictures(config: Config, game: GameFacts) -> bool:
    return bool(picture_shape(game.shapes)) if game.shapes else config.env.shows_screen


def _suited_layer(config: Config, game: GameFacts) -> dict:
    """Return the defaults that follow from the other settings."""
    env, learner = config.env, config.learner
    layer: dict = {}
    # Without lives it does nothing. With fire_on_reset it would change the task.
    if not (env.as_fight or env.raw or env.fire_on_reset or any(config.code().values())):
        layer["episodic_life"] = True
    if _is_mirrored(env):
        layer["mirror"] = True
    if config.init_from or (config.demos and learner.demo_share):
        layer["epsilon_start"] = max(_FINE_TUNING_EPSILON, learner.epsilon_end)
    if learner.ensemble.heads > 1 or _OWN_EXPLORING & {*config.given(), *layer}:
        layer["search_for_reward"] = False
    if not _suits_bins(config, game):
        layer["value_bins"] = 0
    return layer | (_league_layer(config, game) if config.league.active else {})


def _is_mirrored(env: EnvSpec) -> bool:
    """Tell whether training mirrors the picture. By default it does, unless LEFT may be pressed."""
    is_safe = env.as_fight and env.shows_screen and not (env.moves_by_screen or env.wrappers)
    return env.given().get("mirror", is_safe)


def _suits_bins(config: Config, game: GameFacts) -> bool:
    """Tell whether values are sure to fit the bins, and no stated setting is for a number."""
    env, learner = config.env, config.learner
    if learner.ensemble.heads > 1 or learner.ensemble.prior_scale or env.wrappers:
        return False
    if "huber_delta" in config.given():
        return False
    if env.as_fight and not env.clip_rewards:
        weights = env.fight.dealt_weight, env.fight.taken_weight, env.fight.round_weight
        theirs = env.reward or game.scenario_payees
        return not theirs and _MOST_ROUNDS * sum(map(abs, weights)) <= MOST_BINNED_VALUE
    return env.clip_rewards and learner.gamma <= 1 - 1 / MOST_BINNED_VALUE


def _league_layer(config: Config, game: GameFacts) -> dict:
    """Let the agent take either side, and in self-play meet the CPU, or it is helpless there."""
    layer: dict = {"side": side_against_agents(config.env, game)}
    if config.league.self_play:
        can_learn = config.learner.learning_starts < config.league.exploiter_steps
        is_wanted = can_learn or "exploiter_steps" in config.given()
        layer |= _SELF_PLAY | ({} if is_wanted else {"exploiter_every_steps": 0})
    starts_named = config.states or config.matchmaking.stages or config.matchup.given()
    if config.league.cpu_share is not None or starts_named:
        return layer
    if not config.league.self_play:
        return layer | {"cpu_share": 0}
    levels = game.profile.fight.levels if game.profile.fight else 0
    harder_half = f"@{levels // 2 + 1}..{levels}" if levels else ""
    return layer | {"states": [game.default_state + harder_half]}


def side_against_agents(spec: EnvSpec, game: GameFacts) -> str:
    """Return either, unless the user's scenario pays only the left."""
    return "left" if game.scenario_payees == 1 and not spec.reward else "either"


def _unfit_settings(config: Config, game: GameFacts) -> list[str]:
    """Name the settings that could have no effect on this game."""
    env = config.env
    faults = []
    if not game.is_retro:
        names = env.changed(("scenario", "actions", "buttons", "players"))
        names += ["observation = ram"] * (env.observation == "ram")
        faults += [f"{name}: is for Retro games, and {env.game} is none" for name in names]
    if env.as_fight and game.profile.fight and not env.raw:
        if env.fight.mirror and env.moves_by_screen:
            faults.append("mirror: hides which way LEFT is. Write moves in F and B, or turn it off")
        if env.players == 2:
            faults.append("players = 2: one agent holds both pads, so set as_fight = false")
        return faults
    names = env.fight.changed(FightSpec.model_fields) + config.learner.changed(["side_loss"])
    names += ["as_fight"] * env.as_fight
    names += [f"observation = {env.observation}"] * (env.observation in ("features", "both"))
    names += config.league.changed(("self_play", "against"))
    why = "is played with as_fight off" if game.profile.fight else "has no fighter's profile"
    why = "is played raw" if env.raw else "is played by both pads" if env.players == 2 else why
    return faults + [f"{env.game} {why}, so leave out: {', '.join(names)}"] * bool(names)


def _without(layer: Layer, names: frozenset[str] | set[str]) -> dict:
    return {name: value for name, value in layer.items() if name not in names}
