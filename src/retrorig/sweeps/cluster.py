"""A sweep's runs as Ray tasks. Each takes its game along, and brings its folder back."""

import io
import shutil
import tempfile
import threading
import zipfile
from pathlib import Path
from typing import Any

import ray

from retrorig.config.host import suited_workers
from retrorig.config.run import Config
from retrorig.config.settings import read_preset
from retrorig.errors import RetrorigError
from retrorig.files import write_bytes
from retrorig.games.profiles import profile_text
from retrorig.games.roms import checked_rom
from retrorig.store.run import Run
from retrorig.sweeps.trial import Trainers
from retrorig.tasks.facts import retro_game
from retrorig.tasks.state_library import StateLibrary


class RayTrainers(Trainers):
    def __init__(self, cpus: float) -> None:
        self._cpus = cpus
        self._calls = list[Any]()
        self._lock = threading.Lock()
        self._chosen: dict[tuple[str, str], dict[str, Any]] = {}

    def _result(self, function: Any, device: str, *arguments: Any) -> Any:
        """Call a function on a node. Ray calls it afresh if that node is lost."""
        has_gpus = ray.cluster_resources().get("GPU", 0) >= 1
        gpus = int(has_gpus and (device == "auto" or device.startswith("cuda")))
        task = ray.remote(num_cpus=self._cpus, num_gpus=gpus)(function)
        self._calls.append(call := task.remote(*arguments))
        try:
            return ray.get(call)
        except ray.exceptions.RayError as error:
            raise RetrorigError(str(getattr(error, "cause", error))) from None
        finally:
            self._calls.remove(call)

    def _without_auto(self, config: Config) -> Config:
        """Ask one node, once, for what each would otherwise choose by its own hardware."""
        asked = config.device, config.learner.precision
        with self._lock:
            if asked not in self._chosen:
                self._chosen[asked] = self._result(_choices, config.device, *asked)
        stated = {"workers": config.workers} if "workers" in config.given() else {}
        return config.replace(**self._chosen[asked] | stated)

    def score(self, config: Config, run: Run, episodes: int) -> float:
        config = self._without_auto(config)
        score, packed = self._result(_remotely, config.device, *_portable(config), episodes)
        shutil.rmtree(run.path, ignore_errors=True)
        zipfile.ZipFile(io.BytesIO(packed)).extractall(run.path)
        if (game := retro_game(config.env)) and game.custom_folder:
            run.write_config(run.config(trust_code=True, game=str(game.custom_folder)))
        return score

    def stop(self) -> None:
        for call in list(self._calls):
            ray.cancel(call)


def _choices(device: str, precision: str) -> dict[str, Any]:
    """Return the settings that this node's hardware decides. Ray shows it only the reserved GPU."""
    from retrorig.agents.devices import hardware_of, pick_device, uses_bfloat16

    picked = pick_device("cuda" if device.startswith("cuda") else device)
    if precision == "auto" and picked.type == "cpu":
        precision = "float32"  # To name bfloat16 would turn the fused learner off.
    return {
        "device": picked.type,
        "precision": "bfloat16" if uses_bfloat16(precision, picked) else "float32",
        "workers": read_preset(hardware_of(picked.type)).get("workers", suited_workers()),
    }


def _portable(config: Config) -> tuple[Config, dict[str, bytes]]:
    """Return the config with bare names, and the files that give those a meaning, by path."""
    if not (game := retro_game(config.env)):
        return config, {}
    paths = [p for folder in reversed(game.folders) for p in folder.glob("*") if p.is_file()]
    files = {p.name: p.read_bytes() for p in (*paths, checked_rom(game)) if ".state" not in p.name}
    if profile := game.file("profile.toml"):
        files[profile.name] = profile_text(game, config.env.fight.try_specials).encode()
    files |= {path.name: path.read_bytes() for path in paths if path.suffix == ".state"}
    library = StateLibrary(game)
    named = {}
    for key in ("states", "eval_states", "versus_states"):
        if references := config.given().get(key):
            states = library.get_all(references)
            files |= {f"{state.name}.state": state.packed for state in states if state.packed}
            named[key] = [state.name for state in states]
    inside = {f"states/{game.retro_name}/{name}": data for name, data in files.items()}
    return config.replace(game=game.name, integration=None, **named), inside


def _remotely(config: Config, files: dict[str, bytes], episodes: int) -> tuple[float, bytes]:
    with tempfile.TemporaryDirectory(prefix="retrorig-") as folder:
        for name, data in files.items():
            write_bytes(Path(folder, name), data)
        trainers = Trainers(Path(folder))
        run = Run(Path(folder, "run"))
        try:
            score = trainers.score(config.replace(save_buffer=False), run, episodes)
        finally:
            trainers.stop()
        return score, Path(shutil.make_archive(str(run.path), "zip", run.path)).read_bytes()
