import importlib.util
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import bench_update
import pytest

import retrorig
from retrorig.config.learner import LearnerConfig

_STREET_FIGHTER = "StreetFighterIISpecialChampionEdition-Genesis"
_TORCH_NEEDS = "torch torchgen functorch numpy typing_extensions sympy mpmath"


@pytest.mark.parametrize(
    "name, given",
    [("Dojo", {}), ("Street Fighter", {"game": _STREET_FIGHTER}), ("DRQN", {"algo": "drqn"})],
)
def test_the_benchmark_times_the_default_networks(name, given):
    (channels, *size), stack, settings = bench_update.NETWORKS[name]
    config = retrorig.preset(hardware="cpu", **given)
    assert LearnerConfig(**settings).model_dump() == config.learner.model_dump()
    env = config.env
    assert (channels, tuple(size), stack) == (1 if env.grey else 3, env.size, env.frame_stack)


def test_the_benchmark_needs_only_pytorch_and_numpy(tmp_path):
    """It runs in a new environment, into which only those are linked."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(tmp_path)}))
    for name in _TORCH_NEEDS.split():
        origin = Path(importlib.util.find_spec(name).origin)
        found = origin.parent if origin.name == "__init__.py" else origin
        (packages / found.name).symlink_to(found)
    command = [tmp_path / "bin/python", bench_update.__file__, "--networks", "Street Fighter"]
    command += ["--threads", "1", "--rounds", "1"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": ""}, text=True)
    assert "PyTorch on 1" in printed and " ms " in printed
