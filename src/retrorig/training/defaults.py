"""Filling in what the user left out of a config, and turning its states into bare names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from retrorig.config.learner import NETWORK_SETTINGS
from retrorig.config.run import DEFAULT_STEPS, Config, preset
from retrorig.envs.plan import Plan
from retrorig.envs.resolve import retro_game
from retrorig.envs.shelf import StateShelf
from retrorig.errors import InputError
from retrorig.games.profiles import read_profile
from retrorig.games.states import State
from retrorig.runs import Run

MATCHMAKER_FOR_A_SET = "weighted"
_PICTURE_SETTINGS = ("size", "grey", "stack_frames")
_FINE_TUNING_EPSILON = 0.1


def source_checkpoint(init_from: str) -> tuple[Run, Path]:
    """A run's latest checkpoint, or the one that is named, with its run."""
    path = Path(init_from).expanduser()
    run = Run.open(path.resolve().parents[1] if path.is_file() else path)
    return run, path if path.is_file() else run.find_checkpoint("latest")


def with_game_defaults(config: Config) -> Config:
    """What the user stated comes first, then the run to fine-tune, the algorithm, and the game."""
    if config.init_from:
        config = config.with_defaults(_inherited(config, source_checkpoint(config.init_from)[0]))
    if config.learner.recurrent:
        config = config.with_defaults(preset("drqn"))
    if game := retro_game(config.env):
        config = config.with_defaults(read_profile(game).train)
    if not (config.steps or config.minutes or config.target_return is not None):
        config = config.replace(steps=DEFAULT_STEPS)
    return config


def _inherited(config: Config, run: Run) -> dict[str, Any]:
    source = run.config(trust_code=bool({"wrappers", "factory"} & set(config.given())))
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
        by_list = "fixed" if written_out else MATCHMAKER_FOR_A_SET
        kind = "stages" if stages else "weighted" if weights else by_list
    if kind == "ladder" and not plan.rules and settings.win_return is None:
        raise InputError(
            f"{config.env.game} has no winners. For a ladder, set win_return to the return that "
            "counts as a win."
        )
    held_out = names(config.eval_states) if config.eval_states else []
    changes = {"states": states, "eval_states": held_out, "stages": stages, "weights": weights}
    return config.replace(matchmaker=kind, **changes), found
