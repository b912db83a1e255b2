"""A game's profile.toml: whatever is particular to the game, as data."""

from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import TypeAdapter, ValidationError

from retrorig.config import rules
from retrorig.config.env import TASK, EnvSpec
from retrorig.config.profile import HARDWARE, SIZES, Profile
from retrorig.config.run import Config
from retrorig.config.settings import Layer, as_number, complaint
from retrorig.errors import InputError, check_format, did_you_mean
from retrorig.files import read_toml
from retrorig.games.catalog import SHIPPED, Game
from retrorig.games.known_moves import moves_path, needs_trying, read_moves
from retrorig.games.roms import rom_facts
from retrorig.games.schema import Data
from retrorig.store.migrate.profiles import upgrade_profile

FORMAT_VERSION = 2
_RULES = TypeAdapter(rules.Rules)


def read_profile(game: Game) -> Profile:
    path = game.file("profile.toml")
    if path is None:
        return Profile()
    table = _extended(path)
    try:
        env, train = _section(table, "env"), _section(table, "train")
        profile = Profile(
            no_fight=EnvSpec(**_section(env, "no_fight")).given(),
            env=EnvSpec(**env).given(),
            sizes={kind: _sizes(_section(train, kind), kind) for kind in HARDWARE},
            pixels=_for_training(_section(train, "pixels")),
            fighting=_for_training(_section(train, "fight")),
            train=_for_training(train),
            fight=_rules(_section(table, "fight"), game) if "fight" in table else None,
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if table:
        raise InputError(f"{path}: unknown {', '.join(table)}. It takes env, train and fight.")
    return profile


def profile_text(game: Game, settles: bool) -> str:
    """Return a game's profile as one file of today's format, which extends none and names no path.

    If it `settles`, the specials that were tried on the ROM are written into it.
    """
    path = game.file("profile.toml")
    table = _without_paths(_extended(path)) if path else {}
    if settles and game.rom and (fight := read_profile(game).fight):
        sha = rom_facts(game.rom)[0]
        for name in (name for name in fight.characters if needs_trying(fight, name)):
            if moves := read_moves(moves_path(sha, fight, name)):
                table["fight"]["characters"][name] |= {"specials": moves.specials, "settled": True}
    return tomli_w.dumps({"format_version": FORMAT_VERSION} | table)


def _without_paths(table: dict[str, Any]) -> dict[str, Any]:
    def is_path(value: Any) -> bool:
        if isinstance(value, list):
            return any(map(is_path, value))
        return isinstance(value, str) and value.startswith(("/", "~"))

    kept = ((key, value) for key, value in table.items() if not is_path(value))
    return {key: _without_paths(value) if isinstance(value, dict) else value for key, value in kept}


def _for_training(section: dict[str, Any]) -> Layer:
    layer = Config(**section).given()
    if names := sorted(TASK.intersection(layer)):
        raise InputError(f"{', '.join(names)}: is part of the game's task. Move it to [env].")
    return layer


def _sizes(section: dict[str, Any], hardware: str) -> Layer:
    layer = _for_training(section)
    if names := sorted(layer.keys() - SIZES):
        raise InputError(
            f"{', '.join(names)}: is no size or amount, so it holds on all hardware. Move it from "
            f"[train.{hardware}] to [train.pixels]."
        )
    return layer


def _section(table: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(section := table.pop(name, {}), dict):
        raise InputError(f"{name} is a section; write [{name}] above its settings.")
    return section


def _extended(path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Return the file's table, over that of the file that it extends."""
    table = read_toml(path)
    check_format(version := table.pop("format_version", 1), FORMAT_VERSION, path)
    table = upgrade_profile(table, version)
    if "extends" not in table:
        return table
    name = str(table.pop("extends"))
    chain = (*children, path.resolve())
    places = ((folder / name).resolve() for folder in (path.parent, SHIPPED))
    base = next((place for place in places if place.is_file() and place not in chain), None)
    if base is None:
        raise InputError(f"{path} extends {name}, but no other file of that name is beside it.")
    return _merged(_extended(base, chain), table)


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merged(base.get(key), value) for key, value in over.items()}


def _rules(table: dict[str, Any], game: Game) -> rules.Rules:
    try:
        found = _RULES.validate_python(_with_numbers(_spelt_out(table, game)))
    except ValidationError as error:
        raise InputError("\n  ".join(["Bad rules:", *map(_describe, error.errors())])) from None
    codes = found.button_table.codes if found.button_table else ()
    for button in (*found.buttons.values(), *codes, *found.second_player):
        game.console.mask(button)
    for button in found.second_player.values():
        game.console.pads(button)
    is_in_states = all(any(one.holds(at) for one in found.state) for at in found.ram.addresses)
    if is_in_states or table.keys() & {"state", "generator", "difficulty", "signature", "menus"}:
        return found
    return replace(found, state=())  # The game can still be played.


def _spelt_out(table: dict[str, Any], game: Game) -> dict[str, Any]:
    """With addresses for the names of variables, and the defaults that depend on the game."""
    buttons = {f"A{n}": name for n, name in enumerate(game.console.action_buttons, 1)}
    layouts = [asdict(layout) for layout in game.console.ram_in_states]
    table = {"buttons": buttons, "state": layouts} | table
    if isinstance(table["state"], dict):
        table["state"] = [table["state"]]
    for key in table.keys() & {"match", "rounds", "menus"}:
        table[key] = _with_variables(key, table[key], game)
    if isinstance(ram := table.get("ram"), dict):
        table["ram"] = {key: _located(key, value, game) for key, value in ram.items()}
        if "score" in ram and "rounds_won" not in ram and isinstance(table.get("rounds", {}), dict):
            rounds = table.get("rounds", {})
            table["rounds"] = rounds if "to_win" in rounds else {"to_win": 1, "most": 1} | rounds
    return table


def _with_variables(key: str, value: Any, game: Game) -> Any:
    """Return a table in which each condition that names a `variable` has its address and type."""
    if isinstance(value, list):
        return [_with_variables(key, item, game) for item in value]
    if not isinstance(value, dict):
        return value
    table = {name: _with_variables(f"{key}.{name}", item, game) for name, item in value.items()}
    return _variable(key, table.pop("variable"), game) | table if "variable" in table else table


def _variable(key: str, name: Any, game: Game) -> dict[str, Any]:
    data_path = game.file("data.json")
    assert data_path
    known = Data.read(data_path).info
    if not (found := known.get(name := str(name))):
        raise InputError(
            f"fight.{key}: {data_path} has no variable {name!r}.{did_you_mean(name, known)} "
            f"It has: {', '.join(known) or 'none'}."
        )
    if found.mask != type(found).model_fields["mask"].default:
        raise InputError(f"fight.{key}: a variable with a mask cannot be used. Give addresses.")
    return {"address": found.address, "type": found.type}


def _located(key: str, names: Any, game: Game) -> Any:
    if key == "partner_health" and isinstance(names, str):
        return _variable(f"ram.{key}", names, game)
    if not isinstance(names, str | list):
        return names
    if key == "partner_health":
        return [_located(key, name, game) for name in names]
    listed = [names] if isinstance(names, str) else names
    found = [_variable(f"ram.{key}", name, game) for name in listed]
    if len(found) != (1 if key in ("timer", "seconds", "ladder") else 2):
        raise InputError(
            f"fight.ram.{key} = {names!r}: timer, seconds and ladder take one name. The others "
            "take a list of two, player 1's first."
        )
    if len(found) == 1:
        return found[0]
    one, two = found
    addresses = [one["address"], two["address"]]
    return {"addresses": addresses, "type": one["type"], "second_type": two["type"]}


def _with_numbers(value: Any) -> Any:
    """Pydantic reads decimal numbers that are in quotes, but not addresses."""
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    return as_number(value) if str(value).startswith("0x") else value


def _describe(fault: Any) -> str:
    where = ".".join(map(str, ("fight", *fault["loc"])))
    if fault["type"] == "unexpected_keyword_argument":
        keys = [f.name for kind in vars(rules).values() if is_dataclass(kind) for f in fields(kind)]
        return f"{where}: unknown.{did_you_mean(str(fault['loc'][-1]), keys)}"
    return complaint(where, fault)
