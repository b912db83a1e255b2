import os
import subprocess
import sys

import bench_update
import pytest

import retrorig
from retrorig.config.learner import LearnerConfig

_STREET_FIGHTER = "StreetFighterIISpecialChampionEdition-Genesis"
_ATARI = {"game": "ALE/Pong-v5"}
_UNGROWN = {"buffer_size": 200_000, "rate_halving_steps": 200_000}
_OTHER_DEPENDENCIES = """av cloudpickle cv2 greenlet gymnasium json5 loky matplotlib PIL
platformdirs psutil pydantic rich safetensors scipy stable_retro tensorboard tomli_w"""


@pytest.mark.parametrize(
    "name, given",
    [
        ("Dojo", {}),
        ("Dojo", {"game": _STREET_FIGHTER}),
        ("DRQN", {"algo": "drqn"}),
        ("Any game", _ATARI),
        ("Medium run", _ATARI | _UNGROWN | {"steps": 1e6}),
        ("Long run", _ATARI | _UNGROWN | {"steps": 5e6}),
        ("GPU preset", _ATARI | {"hardware": "gpu"}),
    ],
)
def test_the_benchmark_times_the_default_networks(name, given):
    (channels, *size), stack, settings = bench_update.NETWORKS[name]
    config = retrorig.preset(**{"hardware": "cpu"} | given)
    assert LearnerConfig(**settings).model_dump() == config.learner.model_dump()
    env = config.env
    assert (channels, tuple(size), stack) == (1 if env.grey else 3, env.size, env.frame_stack)


def test_the_benchmark_needs_only_pytorch_and_numpy(tmp_path):
    hidden = f"import sys; sys.modules.update(dict.fromkeys({_OTHER_DEPENDENCIES.split()}))"
    (tmp_path / "sitecustomize.py").write_text(hidden)
    command = [sys.executable, bench_update.__file__, "--networks", "Dojo"]
    command += ["--threads", "1", "--rounds", "1"]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output(command, env=env, text=True)
    assert "PyTorch on 1" in printed and " ms " in printed
