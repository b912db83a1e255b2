"""Build hook: compiles the fast frames where it can, and gives an editable install no states/."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "src/retrorig/emulator/fast/genesis.so"


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            self.build_config.force_include.clear()
        if sysconfig.get_platform() == "linux-x86_64" and self._compiles():
            build_data["artifacts"].append(f"/{LIBRARY}")
            build_data.update(pure_python=False, tag="py3-none-linux_x86_64")

    def _compiles(self) -> bool:
        library = Path(self.root, LIBRARY)
        compiler = shlex.split(os.environ.get("CC", "cc"))
        flags = ["-O3", "-fno-strict-aliasing", "-Wall", "-Wextra", "-shared", "-fPIC"]
        command = [*compiler, *flags, *sorted(library.parent.glob("*.c")), "-o", library, "-ldl"]
        try:
            subprocess.run(command, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"retrorig will run without fast frames: {error}")
            return False
        return True
