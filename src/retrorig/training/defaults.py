"""Filling in what the user left out of a config, and turning its states into bare names."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from retrorig.agents.devices import pick_device
from retrorig.config.learner import NETWORK_SETTINGS
from retrorig.config.run import DEFAULT_STEPS, Config
from retrorig.envs.plan import Plan
from retrorig.envs.resolve import retro_game
from retrorig.envs.shelf import StateShelf
from retrorig.envs.versus import versus_states
from retrorig.errors import InputError
from retrorig.fight.saved import SavedFight
from retrorig.games.states import State
from retrorig.runs import Run
from retrorig.training.league.defaults import with_league_defaults
from retrorig.training.league.guests import with_first_guests_controls
from retrorig.training.presets import hardware_of, with_game_preset

_PICTURE_SETTINGS = ("size", "grey", "stack_frames")
_FINE_TUNING_EPSILON = 0.1


def with_game_defaults(config: Config) -> Config:
    """What the user stated comes first, then the run to fine-tune, then the presets."""
    states_named = bool(config.states)
    if config.init_from:
        config = config.with_defaults(_inherited(config, Run.with_checkpoint(config.init_from)[0]))
    config = with_first_guests_controls(config, config.league.against)
    config = with_game_preset(config, hardware_of(pick_device(config.device)))
    if config.league.active:
        config = with_league_defaults(config, states_named)
    if not (config.steps or config.minutes or config.target_return is not None):
        config = config.replace(steps=DEFAULT_STEPS)
    return config


def _inherited(config: Config, run: Run) -> dict[str, Any]:
    source = run.config(**{k: v for k, v in config.given().items() if k in ("wrappers", "factory")})
    stated = source.given()
    kept = {
        name: stated[name] for name in (*NETWORK_SETTINGS, *_PICTURE_SETTINGS) if name in stated
    }
    kept["epsilon_start"] = max(_FINE_TUNING_EPSILON, config.learner.epsilon_end)
    games = [retro_game(c.env) or c.env.game for c in (config, source)]
    if "game" not in config.given() or games[0] == games[1]:
        kept |= source.env.given()
        if not config.matchmaking.stages:
            kept["states"] = source.states
    return kept


def with_new_stops(
    config: Config, tree: dict[str, Any] | None, steps: int | None, minutes: float | None
) -> Config:
    """For a resume. Giving a stop lifts those that the run has already reached."""
    if steps is None and minutes is None:
        return config
    asked = Config(steps=steps, minutes=minutes)
    done, spent, recent = 0, 0.0, []
    if tree:
        journal = tree["journal"]
        done, spent, recent = tree["steps"], journal["seconds"] / 60, journal["recent"]
    if asked.steps and asked.steps < done:
        raise InputError(f"The run is at step {done:,}, and steps is the new total. Give more.")
    stops: dict[str, float | None] = {}
    if asked.steps or (config.steps or 0) <= done:
        stops["steps"] = asked.steps
    if asked.minutes or (config.minutes or 0) <= spent:
        stops["minutes"] = asked.minutes and spent + asked.minutes
    if recent and fmean(recent) >= (config.target_return or 0):
        stops["target_return"] = None
    return config.replace(**stops)


def with_named_states(config: Config, plan: Plan) -> tuple[Config, dict[str, State]]:
    """The config with globs, ranges and paths as names and its matchmaker settled; the states."""
    shelf, settings, found = StateShelf(plan.game), config.matchmaking, {}

    def names(references: Sequence[str]) -> list[str]:
        states = shelf.get_all(references)
        found.update({state.name: state for state in states})
        return [state.name for state in states]

    stages = [{"from_step": s.from_step, "states": names(s.states)} for s in settings.stages]
    staged = list(found)
    states = names(config.states) if config.states or not stages else staged
    if stages and set(states) != set(staged):
        raise InputError("With stages, the states are those of the stages. Leave states out.")
    if settings.weights and len(settings.weights) != len(config.states):
        raise InputError(
            f"There are {len(settings.weights)} weights for {len(config.states)} entries of "
            "states. Give one for each."
        )
    pairs = zip(config.states, settings.weights, strict=False)
    weights = [weight for reference, weight in pairs for _ in names([reference])]
    kind: str = settings.matchmaker
    if kind == "auto":
        written_out = len(states) <= min(config.workers, max(1, len(config.states)))
        by_list = "fixed" if written_out else _for_a_set([found[n] for n in states], plan)
        kind = "stages" if stages else "weighted" if weights else by_list
    if kind == "ladder" and not plan.rules and settings.win_return is None:
        raise InputError(
            f"{config.env.game} has no winners. For a ladder, set win_return to the return that "
            "counts as a win."
        )
    held_out = names(config.eval_states) if config.eval_states else []
    changes = {"states": states, "eval_states": held_out, "stages": stages, "weights": weights}
    if config.league.active:
        versus = [shelf.get(state) for state in versus_states(plan, config.league.versus_states)]
        found.update({state.name: state for state in versus})
        changes["versus_states"] = [state.name for state in versus]
    return config.replace(matchmaker=kind, **changes), found


def _for_a_set(states: Sequence[State], plan: Plan) -> str:
    """The ladder learns fastest, but it never reaches most of a set that is not in order."""
    rules = plan.rules
    if not (rules and rules.levels and all(state.packed for state in states)):
        return "weighted"
    levels = (SavedFight(rules, state.payload).difficulty or 0 for state in states)
    return "ladder" if all(easier < harder for easier, harder in pairwise(levels)) else "weighted"
