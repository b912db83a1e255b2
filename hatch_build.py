"""Build hook: compiles the native code where it can, and gives an editable install no states/."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FAST_FRAMES = "src/retrorig/emulator/fast/genesis.so"
KERNELS = "src/retrorig/agents/fused/native/kernels.so"


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            self.build_config.force_include.clear()
        wanted = {KERNELS: "the fused learner"}
        if sysconfig.get_platform() == "linux-x86_64":
            wanted[FAST_FRAMES] = "fast frames"
        if built := [f"/{path}" for path, use in wanted.items() if self._compiles(path, use)]:
            build_data["artifacts"] += built
            build_data.update(pure_python=False, infer_tag=True)
            if FAST_FRAMES in wanted:
                build_data["tag"] = "py3-none-linux_x86_64"

    def _compiles(self, path: str, use: str) -> bool:
        """Compile the C files of a library's folder, with the folder's compile_flags.txt."""
        library = Path(self.root, path)
        compiler = shlex.split(os.environ.get("CC", "cc"))
        flags = library.with_name("compile_flags.txt").read_text().split()
        sources = sorted(library.parent.glob("*.c"))
        library.unlink(missing_ok=True)  # One from older sources must not outlast a failure.
        try:
            subprocess.run([*compiler, *sources, *flags, "-o", library], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"retrorig will run without {use}: {error}")
            return False
        return True
