"""The steps that a run's recordings gave, kept so that a resume need not play them again."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from retrorig.files import replacing
from retrorig.observations import Parts
from retrorig.records import Demo, Start, State, Step

FORMAT_VERSION = 1


def write_demos(path: Path, key: str, demos: Sequence[Demo]) -> None:
    """Write demos as a NumPy archive. `key` stands for all that they were made from."""
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for number, demo in enumerate(demos):
            for name, array in _arrays(demo).items():
                with archive.open(f"{number}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        notes = {"format_version": FORMAT_VERSION, "key": key, "demos": list(map(_notes, demos))}
        archive.writestr("notes.json", json.dumps(notes))


def read_kept_demos(path: Path, key: str) -> list[Demo] | None:
    """Return the demos that were written under this key, or None if they have to be made again."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            notes = json.loads(bytes(archive["notes.json"]))
            if (notes["format_version"], notes["key"]) != (FORMAT_VERSION, key):
                return None
            return [_demo(archive, number, one) for number, one in enumerate(notes["demos"])]
    except (OSError, ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zlib.error):
        return None


def _notes(demo: Demo) -> dict[str, Any]:
    starts = [
        (one.state.name, one.state.most_steps, one.return_left, one.won) for one in demo.starts
    ]
    return {
        "name": demo.name,
        "parts": list(demo.first),
        "expressed": demo.expressed,
        "starts": starts,
        "lost": demo.lost,
    }


def _arrays(demo: Demo) -> dict[str, np.ndarray]:
    actions, steps = zip(*demo.steps, strict=True)
    arrays = {"action": np.array(actions)}
    for name in ("reward", "terminated", "truncated"):
        arrays[name] = np.array([getattr(step, name) for step in steps])
    finals = [step.final_obs[0] for step in steps if step.final_obs[0]]
    for part, first in demo.first.items():
        arrays[f"obs/{part}"] = np.array([first, *(step.obs[part] for step in steps)])
        arrays[f"final/{part}"] = np.array([final[part] for final in finals])
    for number, start in enumerate(demo.starts):
        arrays[f"start/{number}"] = np.frombuffer(start.state.packed, np.uint8)
    return arrays


def _demo(archive: Any, number: int, notes: dict[str, Any]) -> Demo:
    def read(name: str) -> np.ndarray:
        return archive[f"{number}/{name}"]

    def frames(kind: str) -> list[Parts]:
        rows = zip(*(read(f"{kind}/{part}") for part in notes["parts"]), strict=True)
        return [dict(zip(notes["parts"], row, strict=True)) for row in rows]

    first, *later = frames("obs")
    finals = frames("final")[::-1]
    columns = map(read, ("reward", "terminated", "truncated"))
    steps = [
        Step(obs, reward, ended, cut, [finals.pop() if ended[0] or cut[0] else None], [])
        for obs, reward, ended, cut in zip(later, *columns, strict=True)
    ]
    starts = [
        Start(State(name, read(f"start/{index}").tobytes(), most_steps=most_steps), left, won)
        for index, (name, most_steps, left, won) in enumerate(notes["starts"])
    ]
    labelled = list(zip(read("action").tolist(), steps, strict=True))
    return Demo(notes["name"], first, labelled, notes["expressed"], starts, notes["lost"])
