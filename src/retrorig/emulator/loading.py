"""Giving stable-retro a ROM and an integration."""

import gc
import json
import tempfile
from pathlib import Path
from typing import IO, Any

import stable_retro

from retrorig.errors import InputError, RetrorigError
from retrorig.games.consoles import Console, missing_core
from retrorig.games.integration import Integration
from retrorig.games.lua import SANDBOX


def unnamed_file(text: str) -> IO[bytes]:
    """Return an open file of this text, which is gone however the process ends."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(text.encode())
    file.seek(0)
    return file


def open_core(rom: Path) -> Any:
    if rom.suffix not in stable_retro.data.EMU_EXTENSIONS:
        raise missing_core(f"no core takes {rom.suffix}")
    core = Path(stable_retro.get_core_path(stable_retro.get_romfile_system(str(rom))))
    if not core.is_file():
        raise missing_core(core)
    for _ in range(2):
        try:
            return stable_retro.RetroEmulator(str(rom))
        except RuntimeError as error:
            if "multiple emulator" not in str(error):
                raise InputError(f"The emulator cannot load {rom}: {error}.") from None
        gc.collect()  # An emulator that is merely unreferenced still holds the core.
    raise RetrorigError(
        "This process already holds an emulator, and the core allows one. Close the other "
        "environment first, or use a WorkerPool, whose workers hold their own."
    )


def load_integration(
    game_data: Any, integration: Integration, script: IO[bytes], console: Console
) -> None:
    """Load an integration through /dev/fd, since the core reads only files."""
    scenario = integration.scenario
    if integration.script:
        scenario = scenario | {"scripts": [f"../../..{SANDBOX}", str(script.fileno())]}
    with (
        unnamed_file(json.dumps(integration.data)) as data,
        unnamed_file(json.dumps(scenario)) as rules,
    ):
        if not game_data.load(f"/dev/fd/{data.fileno()}", f"/dev/fd/{rules.fileno()}"):
            raise RetrorigError(f"stable-retro cannot load {integration.scenario_path}.")
    spans = [range(at, at + len(block)) for at, block in game_data.memory.blocks.items()]
    for name, variable in integration.needed.items():
        first = variable["address"]
        last = first + int(variable["type"][-1]) - 1
        if not all(any(address in span for span in spans) for address in (first, last)):
            ram = ", ".join(f"{span[0]} to {span[-1]} ({span[0]:#x} on)" for span in spans)
            raise InputError(
                f"{integration.data_path}: info.{name}.address = {first} ({first:#x}) is "
                f"outside the {console.name}'s RAM. Give one from {ram}."
            )
