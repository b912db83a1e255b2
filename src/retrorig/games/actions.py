"""A game's default actions, from the button combinations that are listed for it."""

from collections.abc import Sequence
from pathlib import Path

from retrorig.files import read_toml
from retrorig.games.catalog import Game
from retrorig.games.consoles import Console
from retrorig.games.integration import Integration
from retrorig.games.roms import rom_facts

_ATARI_ACTIONS = Path(__file__).with_name("atari_actions.toml")
_GENESIS_DEVICES = slice(0x190, 0x19E)
"""The header's letters for the devices that a cartridge supports; 6 is the six-button pad."""
_PAUSING = frozenset({"START", "SELECT"})
_DIRECTIONS = ("UP", "DOWN", "LEFT", "RIGHT")
_MOVES = ("", *_DIRECTIONS, "UP+RIGHT", "UP+LEFT", "DOWN+RIGHT", "DOWN+LEFT")
_MAIN_MOVES = ("LEFT", "RIGHT", "DOWN")


def lacking_buttons(game: Game) -> tuple[str, ...]:
    """Return the buttons that do nothing, as the core gives the cartridge a three-button pad."""
    if game.console.name != "Genesis" or not (rom := game.rom):
        return ()
    devices = rom_facts(rom)[1][_GENESIS_DEVICES]
    return () if b"6" in devices else ("X", "Y", "Z", "MODE")


def pad_note(game: Game) -> str | None:
    """Say that a cartridge has a three-button pad, if it has."""
    said = "the cartridge's header asks for a three-button pad, so X, Y, Z and MODE do nothing"
    return said if lacking_buttons(game) else None


def listed_actions(game: Game, integration: Integration) -> list[str]:
    """Return every combination of the scenario's list, of ALE's set, or else of the console's list.

    In a scenario's own list even START is a button to play with, as it blocks in Mortal Kombat II.
    """
    console = game.console
    if listed := integration.scenario.get("actions"):
        groups = listed
    elif minimal := read_toml(_ATARI_ACTIONS).get(game.name):
        groups = [[action.split("+") for action in minimal.split()]]
    else:
        groups = [[one for one in group if _PAUSING.isdisjoint(one)] for group in console.actions]
    masks = {0}
    usable = ~sum(map(console.mask, lacking_buttons(game)))
    for group in groups:
        choices = {console.mask("+".join(one)) & usable for one in group if one}
        masks |= {mask | choice for mask in masks for choice in choices}
    actions = [_move_and_press(console, mask) for mask in masks]
    actions.sort(key=lambda action: _place(action[0], action[1], console.action_buttons))
    return ["+".join(filter(None, action)) or "NOOP" for action in actions]


def _move_and_press(console: Console, mask: int) -> tuple[str, str]:
    """Split a combination into its directions and its other buttons."""
    held = set(console.combination(mask).split("+")) - {"NOOP"}
    move = "+".join(direction for direction in _DIRECTIONS if direction in held)
    return move, "+".join(sorted(held.difference(_DIRECTIONS)))


def _place(move: str, press: str, main_buttons: Sequence[str]) -> tuple[int, int, int, str, str]:
    """Return a sort key: the moves come first, then the main buttons alone, then with a move."""
    main_moves = _MOVES if len(main_buttons) == 1 else ("", *_MAIN_MOVES)
    if not press and move in _MOVES:
        return 0, 0, _MOVES.index(move), "", ""
    if press in main_buttons and move in main_moves:
        return 1 + bool(move), main_buttons.index(press), main_moves.index(move), "", ""
    return 3, press.count("+"), 0, press, move
