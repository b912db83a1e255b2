"""The settings of a new run: gathering what `resolve` needs, and choosing the states."""

from dataclasses import replace
from typing import Any

from retrorig.buffers.sizing import sized_to_budget
from retrorig.config.learner import NETWORK_SETTINGS
from retrorig.config.profile import HARDWARE
from retrorig.config.resolve import resolve
from retrorig.config.run import Config
from retrorig.config.settings import Layer
from retrorig.errors import InputError
from retrorig.evaluation.opponents import first_opponents_controls
from retrorig.pool.isolated import load_states, probe
from retrorig.roster.choosing import for_training
from retrorig.store.run import Run
from retrorig.tasks.facts import game_facts, retro_game
from retrorig.tasks.opening import open_game


def preset(*, hardware: str | None = None, trust_code: bool = False, **settings: Any) -> Config:
    """Return the Config that `train` would use. Its `env` is for `make_env` or a pool.

    `hardware` is cpu or gpu, and by default that of the `device` setting on this machine.
    """
    return training_config(Config(**settings), hardware, trust_code)


def training_config(
    stated: Config, hardware: str | None = None, trust_code: bool = False
) -> Config:
    """Complete what the flags and the file state."""
    if hardware is None:
        from retrorig.agents.devices import hardware_of  # Only this needs PyTorch.

        hardware = hardware_of(stated.device)
    elif hardware not in HARDWARE:
        raise InputError(f"hardware should be {' or '.join(HARDWARE)}, not {hardware!r:.80}.")
    earlier = {**first_opponents_controls(stated.league.against), **_fine_tuned(stated, trust_code)}
    facts = game_facts(Config.merged(earlier, stated.given()).env)
    config = resolve(stated, facts, earlier, hardware)
    env = config.env
    shapes = None
    if not facts.is_retro or env.wrappers or env.reward or env.observation == "ram":
        # What other people's code shows can be told only by running it.
        game = open_game(env)
        starts = for_training(config, stated.given()).states or config.league.versus_states
        first = load_states(game, starts)[0]
        shapes = probe(game.build_spec, first, config.deadline_seconds).shapes
        config = resolve(stated, replace(facts, shapes=shapes), earlier, hardware)
    return for_training(sized_to_budget(config, stated.given(), shapes, hardware), stated.given())


def _fine_tuned(stated: Config, trust_code: bool) -> Layer:
    """Return the network of `init_from` and, unless the game changes, its task and its states."""
    if not stated.init_from:
        return {}
    given = stated.given()
    own_code = {name: given[name] for name in stated.code() if name in given and name != "game"}
    source = Run.with_checkpoint(stated.init_from)[0].config(trust_code, **own_code)
    stored = source.flat()
    kept = {name: stored[name] for name in (*NETWORK_SETTINGS, "size", "grey", "frame_stack")}
    if "game" in given and _game_name(stated) != _game_name(source):
        return kept
    kept |= source.env.given()
    if stated.league.active:
        kept["episodic_life"] = False
    if not stated.matchmaking.stages:
        kept["states"] = source.states
    return kept


def _game_name(config: Config) -> str:
    game = retro_game(config.env)
    return str(game.custom_folder or game.name) if game else config.env.game
