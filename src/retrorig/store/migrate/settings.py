"""Upgrading a file of settings: a run's, an exported agent's, or one that a user wrote."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from retrorig.config.env import CROP_ONLY

FIRST_SPACES = "retrorig.store.migrate.spaces:FirstReleaseSpaces"
WITH_PAUSE = "retrorig.store.migrate.spaces:with_pause"
WITH_RESET_INFO = "retrorig.store.migrate.spaces:with_reset_info"
SHIMS = (WITH_PAUSE, WITH_RESET_INFO, FIRST_SPACES)
"""The wrappers that keep the task of an earlier run with code of the user's."""
_RENAMED = {
    "discount": "gamma",
    "eval_games": "eval_episodes",
    "gap_widening": "advantage_learning",
    "ladder_games": "ladder_episodes",
    "max_gradient_norm": "max_grad_norm",
    "memory_steps": "buffer_size",
    "prioritised": "prioritized",
    "recent_games": "recent_episodes",
    "save_memory": "save_buffer",
    "skip_frames": "frame_skip",
    "stack_frames": "frame_stack",
    "target_sync_steps": "target_update_interval",
    "target_tau": "tau",
    "train_every_steps": "train_freq",
    "warmup_steps": "learning_starts",
}
_SECTIONS = ("env", "fight", "matchup", "learner", "matchmaking", "league")
# A run's file names every setting of its day. No file that was written by hand names all these.
_OF_EVERY_RUN = {"deadline_seconds", "max_failures", "optimizer_epsilon", "backward_beta", "resize"}
# How a run behaved before each setting existed, where today's presets or defaults may differ.
_NEW_IN_VERSION_2 = {
    "raw": False,
    "buttons": "auto",
    "layers": "all",
    "reaction_frames": 0,
    "zero_sum": False,
    "obey_scenario": False,
    "outer_spaces": False,
    "mask_blanks": False,
    "factored_actions": False,
    "value_bins": 0,
    "side_loss": 0.0,
    "average_steps": 0,
    "search_for_reward": False,
    "sequence_overlap": 0.0,
}
_FIGHTERS_SINCE_VERSION_2 = {
    "ArtOfFighting-Snes",
    "BattleArenaToshinden-GameBoy",
    "BattleMasterKyuukyokuNoSenshiTachi-Snes",
    "Boxing-Atari2600",
    "FatalFury-Genesis",
    "FatalFury2-Genesis",
    "JusticeLeagueTaskForce-Genesis",
    "MortalKombat3-Genesis",
    "MortalKombatII-Genesis",
    "Pong-Atari2600",
    "RiseOfTheRobots-Genesis",
    "ShaqFu-Genesis",
    "TeenageMutantNinjaTurtlesTournamentFighters-Genesis",
    "TeenageMutantNinjaTurtlesTournamentFighters-Nes",
    "VRTroopers-Genesis",
    "WWFArcade-Genesis",
    "WorldHeroes-Genesis",
}
_OLD_PROFILES = Path(__file__).with_name("games")
"""The shipped profiles whose task has changed, as they were before runs had a copy of their own."""
Table = dict[str, Any]


def upgrade_settings(table: Table, version: int) -> Table:
    """Return a file's settings as version 3 has them. Their values are not checked yet."""
    if version >= 3:
        return table
    values = renamed(table)
    is_run = values.keys() >= _OF_EVERY_RUN
    if is_run and version == 1:
        values = _run_to_version_2(values)
    elif is_run:
        values = {"as_fight": False} | values  # It was named wherever a game could be a fight.
        if values["as_fight"] and not values.get("raw") and values.get("wrappers"):
            values["wrappers"] = [*_listed(values["wrappers"]), WITH_PAUSE]
        if values.get("raw") and values.get("wrappers"):
            values["wrappers"] = [*_listed(values["wrappers"]), WITH_RESET_INFO]
    return to_version_3(_run_to_version_3(values) if is_run else values)


def renamed(table: Mapping[str, Any]) -> Table:
    """Return the settings by today's names, out of their sections.

    One that is there twice keeps its name and its section, so that the reader reports it.
    """
    values: Table = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        is_section = name in _SECTIONS and isinstance(value, dict)
        found = renamed(value) if is_section else {_RENAMED.get(name, name): value}
        differs = any(values.get(one, own) != own for one, own in found.items())
        if differs and not is_section:
            values.setdefault("env", {}).update(found)
        else:
            values |= {key: found} if differs else found
    return values


def _run_to_version_2(values: Table) -> Table:
    values = _NEW_IN_VERSION_2 | values
    if not PurePath(scenario := str(values.get("scenario", "scenario"))).is_absolute():
        values["scenario"] = scenario.removesuffix(".json")  # It was always one of the game's.
    game = PurePath(str(values.get("game"))).name.removesuffix("-v0")
    # Such a game was a fight only by a profile of the user's own, whose actions were macros.
    if game in _FIGHTERS_SINCE_VERSION_2 and "'F'" not in str(values.get("actions")):
        values["as_fight"] = False
    return values


def _run_to_version_3(values: Table) -> Table:
    values = {"groups": 1, "mirror": False, "fused": False} | values
    values = {"exploiter_every_steps": 0, "dummy_share": 0, "show_move": False} | values
    values = {"play_averaged": False, "search_hold_steps": [20], "channels": [24, 16]} | values
    if _may_be_a_fight(values) and "special" in f"{values.get('actions')} {values.get('macros')}":
        values["try_specials"] = False
    game = PurePath(str(values.get("game"))).name.removesuffix("-v0")
    if _may_be_a_fight(values) and game in (folder.name for folder in _OLD_PROFILES.iterdir()):
        values["integration"] = str(_OLD_PROFILES / game)
    if values.get("algo") != "drqn":
        return {name: value for name, value in values.items() if name != "sequence_overlap"}
    return values


def to_version_3(values: Table) -> Table:
    """Say what `obey_scenario` and `outer_spaces` said by a scenario's name and by a wrapper."""
    values = dict(values)
    if values.pop("obey_scenario", True) is False and _may_be_a_fight(values):
        values["scenario"] = CROP_ONLY + str(values.get("scenario", "scenario"))
    wrappers = values.get("wrappers", [])
    if values.pop("outer_spaces", True) is False and (wrappers or values.get("factory")):
        values["wrappers"] = [*_listed(wrappers), FIRST_SPACES]
    return values


def _may_be_a_fight(values: Table) -> bool:
    """A Gymnasium environment's run has no actions of ours."""
    return values.get("as_fight") is not False and values.get("actions") != []


def with_stored_shims(wrappers: Any, stored: Any) -> Any:
    """Return the wrappers that a user passes again, and after them any that an upgrade added."""
    listed = _listed(wrappers)
    return listed + [shim for shim in SHIMS if shim in stored and shim not in listed]


def _listed(wrappers: Any) -> list[Any]:
    return list(wrappers) if isinstance(wrappers, list | tuple) else [wrappers]
