"""What the page may ask for. Each function blocks, so the server calls it in a thread."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, NonNegativeInt, PositiveInt

from retrorig.config.matchups import MatchupConfig
from retrorig.errors import InputError, RetrorigError, checked_index
from retrorig.files import read_bytes
from retrorig.games.profiles import read_profile
from retrorig.records import RANDOM
from retrorig.replays.bk2 import LIMIT_BYTES, read_replay
from retrorig.replays.playback import Playback
from retrorig.roster import assigning
from retrorig.store import requests
from retrorig.ui import jobs
from retrorig.ui.overview import ending, overview
from retrorig.ui.served import Entry, Served
from retrorig.ui.states import state_path
from retrorig.ui.strength import Strength

T = TypeVar("T")
_LOOK_PATIENCE_SECONDS = 3.0
_PICTURES_SHARE = 0.015
"""A page rests between looks, so that its pictures take this share of the trainer's time."""
_MOST_REST_SECONDS = 5.0


class Nothing(BaseModel):
    pass


class OfGame(BaseModel):
    game: str


class OfRun(BaseModel):
    run: int


class OfWorkers(OfRun):
    shown: list[int] = []
    view: Literal["screen", "network"] = "screen"


class Assign(BaseModel):
    run: int
    workers: list[int] | None
    state: str | None = None
    difficulty: PositiveInt | None = None
    opponent: str | None = None
    now: bool = False


class OfShelf(BaseModel):
    shelf: int


class OfReplay(OfShelf):
    name: str


class Moment(OfReplay):
    frame: NonNegativeInt
    state: str


class Choice(BaseModel):
    """Says what a person wants to play. Without an agent, they play by themselves."""

    game: str
    agent: str | None = None
    watch: bool = False
    state: str | None = None
    character: str | None = None
    opponent: str | None = None
    level: PositiveInt | None = None
    side: Literal["left", "right"] = "right"
    strength: Strength = "full"
    keep: bool = False


def _numbered(items: Sequence[T], number: int, what: str) -> T:
    if not items:
        raise InputError(f"No {what} is served.")
    return items[checked_index(number, len(items), what)]


def _named(items: Mapping[str, T], name: str, what: str) -> T:
    if name not in items:
        raise InputError(f"There is no {what} {name!r:.80} here. Reload the page.")
    return items[name]


def _run(served: Served, number: int) -> Entry:
    return _numbered(served.runs, number, "run")


def index(served: Served, _: Nothing) -> dict[str, Any]:
    return {
        "runs": [{"name": entry.name, "game": entry.game_name} for entry in served.runs],
        "agents": [{"name": entry.name, "game": entry.game_name} for entry in served.agents],
        "games": list(dict.fromkeys([*served.games, *(one.game_name for one in served.agents)])),
        "shelves": [shelf.name for shelf in served.shelves],
    }


def game(served: Served, asked: OfGame) -> dict[str, Any]:
    """List a game's states. A Gymnasium environment has none."""
    if not (found := served.games.get(asked.game)):
        return {"states": [], "levels": 0, "characters": {}, "attacks": {}, "can_make": False}
    rules = read_profile(found).fight
    characters = rules.characters if rules and rules.ram.character else {}
    states = served.states(found).items()
    return {
        "states": [{"name": name} | served.fight_in(found, where) for name, where in states],
        "levels": rules.levels if rules else 0,
        "characters": {name: one.specials for name, one in characters.items()},
        "can_make": bool(rules and rules.menus and characters),
        "attacks": {button: name for name, button in rules.buttons.items()} if rules else {},
    }


def run(served: Served, asked: OfRun) -> dict[str, Any]:
    entry = _run(served, asked.run)
    found = overview(entry.run)
    for worker in found["workers"]:
        worker["about"] = served.describe(entry, worker["state"])
    return found


def look(served: Served, asked: OfWorkers) -> dict[str, Any]:
    """Give the run's moment and when to draw again; or its ending; or neither while it is busy."""
    entry = _run(served, asked.run)
    try:
        found = requests.look(entry.run, asked.shown, asked.view, _LOOK_PATIENCE_SECONDS)
    except RetrorigError:
        return {"ending": ending(entry.run), "rest_seconds": 1}
    rest = min(found.drawing_seconds / _PICTURES_SHARE, _MOST_REST_SECONDS)
    abouts = [served.describe(entry, worker.playing) for worker in found.workers]
    return {"look": asdict(found) | {"abouts": abouts}, "rest_seconds": rest}


def assign(served: Served, asked: Assign) -> list[dict[str, Any]]:
    entry = _run(served, asked.run)
    states = served.states(served.games[entry.game_name]) if entry.game else {}
    state = None if asked.state is None else _named(states, asked.state, "state")
    wanted = assigning.Assignment(state, asked.difficulty, asked.opponent)
    return assigning.assign(entry.run, asked.workers, wanted, asked.now)


def stop(served: Served, asked: OfRun) -> None:
    requests.ask(_run(served, asked.run).run, "stop")


def shelf(served: Served, asked: OfShelf) -> list[dict[str, Any]]:
    found = _numbered(served.shelves, asked.shelf, "folder")
    episodes = served.runs[asked.shelf].run.rows("episodes") if served.runs[asked.shelf :] else ()
    results = {Path(row["replay"]).name: row for row in episodes if "replay" in row}
    return [{"name": name, "about": _about(results.get(name))} for name in found.files()]


def _about(result: Any) -> str:
    if not (isinstance(result, dict) and isinstance(result.get("return"), int | float)):
        return ""
    words = [f"step {result['step']:,}"] if isinstance(result.get("step"), int) else []
    if result.get("won") is not None:
        words.append("agent won" if result["won"] else "agent did not win")
    return ", ".join([*words, f"return {result['return']:.2f}"])


def replay_file(served: Served, asked: OfReplay) -> Path:
    return _named(_numbered(served.shelves, asked.shelf, "folder").files(), asked.name, "replay")


def _playback(served: Served, asked: OfReplay) -> Playback:
    path = replay_file(served, asked)
    return served.playback(served.shelves[asked.shelf], path)


def replay(served: Served, asked: OfReplay) -> dict[str, Any]:
    """Give a replay's length, and each decision as [frames played, action, value]."""
    found = read_replay(replay_file(served, asked))
    decisions = sorted(found.notes.get("decisions", {}).items())
    return {
        "frames": len(found.pads),
        "about": _about(found.notes.get("result")),
        "decisions": [[frame, action, value] for frame, (action, value) in decisions],
    }


def video_of(served: Served, asked: OfReplay) -> Path:
    """Return a replay's video: itself, or the place where this server keeps its film."""
    path = replay_file(served, asked)
    if path.suffix == ".mp4":
        return path
    return served.videos / f"{sha256(read_bytes(path, LIMIT_BYTES)).hexdigest()}.mp4"


def film(served: Served, asked: OfReplay, _: int) -> jobs.Job:
    return jobs.Film(_playback(served, asked), video_of(served, asked))


def capture(served: Served, asked: Moment, _: int) -> jobs.Job:
    playback = _playback(served, asked)
    home = served.games.get(playback.game.name, playback.game)
    state_path(home, asked.state)  # A bad name need not wait for the emulator.
    return jobs.Capture(playback, asked.frame, home, asked.state)


def compare(served: Served, asked: OfRun, _: int) -> jobs.Job:
    return jobs.Compare(_run(served, asked.run).run, served.trust_code)


def play(served: Served, choice: Choice, frames_in_flight: int) -> jobs.Job:
    agent = choice.agent
    settings = dict[str, object]()
    game = served.games.get(choice.game)
    if agent in (None, RANDOM) or choice.state or choice.character:
        game = _named(served.games, choice.game, "game")
    if game and agent == RANDOM:
        settings["game"] = str(game.custom_folder or game.name)
    elif agent is not None:
        entry = _named({one.name: one for one in served.agents}, agent, "agent")
        agent = str(entry.run.given_path.absolute())
    state: str | MatchupConfig | None = None
    if game and choice.state:
        state = _named(served.states(game), choice.state, "state")
        state += f"@{choice.level}" * bool(choice.level)
    elif choice.character:
        names = {"character": choice.character, "opponent": choice.opponent or ()}
        state = MatchupConfig.merged(names, {"difficulty": choice.level or ()})
    return jobs.Play(
        game,
        state,
        choice.side,
        agent,
        settings,
        None if choice.watch else choice.strength,
        served.trust_code,
        served.replays if choice.keep else None,
        frames_in_flight,
    )


# By name: the function, and the model of what the page sends.
CALLS: dict[str, tuple[Callable[[Served, Any], Any], type[BaseModel]]] = {
    "index": (index, Nothing),
    "game": (game, OfGame),
    "run": (run, OfRun),
    "look": (look, OfWorkers),
    "assign": (assign, Assign),
    "stop": (stop, OfRun),
    "shelf": (shelf, OfShelf),
    "replay": (replay, OfReplay),
}
JOBS: dict[str, tuple[Callable[[Served, Any, int], jobs.Job], type[BaseModel]]] = {
    "play": (play, Choice),
    "film": (film, OfReplay),
    "capture": (capture, Moment),
    "compare": (compare, OfRun),
}
