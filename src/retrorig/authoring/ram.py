"""Finding a game's variables: `retrorig.search_ram`, which `retrorig ram search` runs."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from retrorig.authoring.state_files import locate
from retrorig.emulator.core import Emulator
from retrorig.emulator.mirrors import mirrored_blocks
from retrorig.errors import InputError, checked_count, did_you_mean
from retrorig.files import write_bytes
from retrorig.games.catalog import Game, find_game
from retrorig.games.editing import add_variable
from retrorig.games.search import (
    CHANGES,
    Candidate,
    Clue,
    Ram,
    alike,
    by_place,
    candidates,
    steadiest,
    types_of,
)
from retrorig.games.states import POWER_ON, state_files
from retrorig.pool.isolated import run_isolated
from retrorig.records import State
from retrorig.replays.playback import Playback, open_playback
from retrorig.store.outputs import PNG, checked_output
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.opening import bare_build_spec
from retrorig.tasks.state_library import StateLibrary

_SHOWN_MOMENTS = 12
_LISTED = 20
_PLOTTED = 6
_WORDS = {"unchanged": "same", "decreased": "fell", "increased": "rose", "any": None}
Moment = tuple[Ram, np.ndarray]


def search_ram(
    at: Sequence[tuple[Any, Any]] = (),
    *,
    replay: str | Path | None = None,
    after_reset: bool = False,
    game: str | Path | None = None,
    types: Sequence[str] = (),
    plot: str | Path | None = None,
    save: str | None = None,
    pick: int | None = None,
    reward: float | None = None,
    done_at: int | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Find the places that fit every clue. `at` pairs `replay` frames, or states, with clues."""
    if not all(isinstance(one, tuple | list) and len(one) == 2 for one in at):
        raise InputError(
            f"Give pairs of a moment and a clue, such as (600, 'fell'), not {at!r:.80}."
        )
    names, clues = [name for name, _ in at], [_clue(clue) for _, clue in at]
    game = str(game) if game else None
    _check(clues, replay or game, plot, save, [pick, reward, done_at])
    picture = checked_output(Path(plot).expanduser(), PNG) if plot else None
    playback = open_playback(Path(replay).expanduser(), game, after_reset) if replay else None
    if playback:
        found_in = playback.game
        names = _frames(playback, names)
        moments = run_isolated(partial(_in_replay, playback, names), playback.path)
    else:
        found_in = locate(str(names[0]), game)[0] if names else find_game(str(game))
        names = names or list(state_files(found_in))[:_SHOWN_MOMENTS] or [POWER_ON]
        moments = moments_of(found_in, list(map(StateLibrary(found_in).get, names)))
    rams = [ram for ram, _ in moments]
    kinds = _types(found_in, types)
    places = (
        by_place(candidates(rams, clues, kinds), rams) if any(c is not None for c in clues) else []
    )
    listed = [
        {"address": first.address, "type": first.type, "values": [first.read(ram) for ram in rams]}
        | {"also": [vars(other) for other in others]}
        for first, *others in places[:_LISTED]
    ]
    found: dict[str, Any] = {"game": found_in.name, "moments": names}
    found |= {"count": len(places), "candidates": listed}
    if picture:
        from retrorig.report.ram import ram_picture

        shown = [place[0] for place in places[:_PLOTTED]]
        if playback and shown:
            series = run_isolated(partial(_over_time, playback, shown), playback.path)
        else:
            series = [[one.read(ram) for one in shown] for ram in rams]
        screens = [screen for _, screen in moments]
        labels = [f"{one.address:#x} {one.type}" for one in shown]
        write_bytes(picture, ram_picture(names, screens, labels, series, bool(playback)))
    if save:
        readings = alike(_chosen(places, pick), found_in.console)
        values = [[one.read(ram) for one in readings] for ram in rams]
        if playback and len(readings) > 1:
            values = run_isolated(partial(_over_time, playback, readings), playback.path)
        # A neighbour that a wider type takes in could keep it from ever reaching `done_at`.
        chosen = steadiest(readings, np.array(values), done_at is None or reward is not None)
        written = add_variable(found_in, save, vars(chosen), reward, done_at, force)
        found |= {"saved": {"name": save} | vars(chosen), "written": list(map(str, written))}
    return found


def _clue(given: Any) -> Clue:
    word = str(given).strip().lower()
    if given is None or word in _WORDS or word in CHANGES:
        return None if given is None else _WORDS.get(word, word)
    with suppress(ValueError):
        return int(word, 16 if "x" in word else 10)
    raise InputError(
        f"The clue {given!r:.40} should be a whole number, {', '.join(CHANGES)} or any."
        f"{did_you_mean(word, CHANGES)}"
    )


def _check(
    clues: list[Clue], source: object, plot: object, save: object, extras: list[Any]
) -> None:
    only_draws = plot and (source or clues) and not save
    if not (only_draws or any(clue is not None for clue in clues)):
        raise InputError(
            "Give clues, such as --at 0 176 --at 600 fell. To see the moments first, give "
            "only --plot with --replay, with --game for its states, or with --at STATE any."
        )
    if clues and isinstance(clues[0], str):
        raise InputError(
            f"Nothing comes before the first moment, so it cannot be {clues[0]!r}. "
            "Give its value, or any."
        )
    if not save and any(one is not None for one in extras):
        raise InputError(
            "pick, reward and done_at describe a variable to save. Name it with --save."
        )
    if not all(
        one is None or (isinstance(one, int | float) and math.isfinite(one)) for one in extras
    ):
        raise InputError("pick, reward and done_at should be numbers.")


def _types(game: Game, wanted: Sequence[str]) -> list[str]:
    known = types_of(game.console)
    for kind in (wanted := [wanted] if isinstance(wanted, str) else wanted):
        if kind not in known:
            raise InputError(f"There is no type {kind!r:.40}. Use some of: {' '.join(known)}")
    return list(wanted) or known


def _frames(playback: Playback, names: list[Any]) -> list[int]:
    """Return the frames named, or else some from all over the replay. Frame 0 shows frame 1."""
    last = len(playback.replay.pads)
    for name in names:
        if not (str(name).isdecimal() and int(name) <= last):
            raise InputError(f"{playback.path} has no frame {name}. Use 0 to {last}.")
    return list(map(int, names)) or np.linspace(0, last, _SHOWN_MOMENTS, dtype=int).tolist()


def _chosen(places: list[list[Candidate]], pick: int | None) -> list[Candidate]:
    """Return the readings of the one place that is meant."""
    if not places:
        raise InputError(
            "No place fits all the clues, so nothing was saved. The game may keep another number "
            "than it shows, such as a tenth: try rose, fell and same."
        )
    if pick is None and len(places) > 1:
        raise InputError(
            f"{len(places):,} places fit, so nothing was saved. Add clues, or list them without "
            "--save and then choose one with --pick."
        )
    if (number := checked_count(1 if pick is None else pick, "pick", 1)) > len(places):
        raise InputError(f"There is no candidate {pick}. Pick from 1 to {len(places)}.")
    return places[number - 1]


def ram_of(emulator: Emulator) -> Ram:
    memory = emulator.data.memory
    mirrors = mirrored_blocks(memory)
    blocks = {
        at: np.frombuffer(one, "u1") for at, one in memory.blocks.items() if at not in mirrors
    }
    if not emulator.game.console.word_swapped:
        return {at: block.copy() for at, block in blocks.items()}
    return {at: block.view(np.uint16).byteswap().view(np.uint8) for at, block in blocks.items()}


def _in_replay(playback: Playback, frames: list[int], on_frame: Callable[[], None]) -> list[Moment]:
    found = {}
    wanted = [max(frame, 1) for frame in frames]
    for played, emulator in playback.frames(on_frame):
        if played in wanted:
            found[played] = ram_of(emulator), emulator.screen()
        if played == max(wanted):
            break
    return [found[frame] for frame in wanted]


def moments_of(game: Game, states: list[State]) -> list[Moment]:
    """Return the RAM and the screen of each state."""
    return run_isolated(partial(_in_states, bare_build_spec(game), states), Path("A state"))


def _in_states(
    build_spec: BuildSpec, states: list[State], on_frame: Callable[[], None]
) -> list[Moment]:
    assert build_spec.game and build_spec.rom and build_spec.integration
    found = []
    with closing(
        Emulator(build_spec.game, build_spec.rom, build_spec.integration, on_frame)
    ) as emulator:
        for state in states:
            emulator.load(state)
            found.append((ram_of(emulator), emulator.screen()))
    return found


def _over_time(
    playback: Playback, shown: list[Candidate], on_frame: Callable[[], None]
) -> list[list[int]]:
    frames = playback.frames(on_frame)
    return [[emulator.read(one.address, one.type) for one in shown] for _, emulator in frames]
