"""Finding a Gymnasium environment by its id."""

import sys
from contextlib import suppress
from importlib.util import find_spec

import gymnasium

from retrorig.errors import missing_extra
from retrorig.games.catalog import unknown_game


def register_atari(wanted_id: str) -> None:
    """Importing ale-py registers its games; it is not worth the memory for any other."""
    if wanted_id not in gymnasium.registry or "ale_py" in sys.modules:
        with suppress(ImportError):
            import ale_py

            ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # Or each one greets.


def find_gymnasium_id(name: str) -> str:
    if ":" in name:  # Gymnasium's module:id form, which the worker imports.
        return name
    if name.lower().startswith("ale/") and not find_spec("ale_py"):
        raise missing_extra(name, "atari")
    register_atari(name)
    for known in gymnasium.registry:
        if known.lower() == name.lower():
            return known
    raise unknown_game(name, tuple(gymnasium.registry))
