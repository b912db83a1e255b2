"""What one server offers. The browser names these by number or by name, and never by path."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from retrorig.errors import InputError
from retrorig.files import free_name, natural_order
from retrorig.games.catalog import Game, all_games, find_game, lookup_game, name_key
from retrorig.games.profiles import read_profile
from retrorig.games.states import POWER_ON, default_state, state_files
from retrorig.records import RANDOM
from retrorig.replays.bk2 import read_replay
from retrorig.replays.playback import Playback, open_playback
from retrorig.store.agent_file import SHIPPED_AGENTS
from retrorig.store.run import Run
from retrorig.tasks.facts import retro_game
from retrorig.tasks.matchups import read_fight
from retrorig.tasks.state_library import StateLibrary


@dataclass(frozen=True)
class Entry:
    """Stands for a run, an exported agent, or a shipped one."""

    name: str
    run: Run
    game_name: str
    game: Game | None
    """None for a Gymnasium environment."""

    @classmethod
    def open(cls, reference: str, taken: Sequence["Entry"] = ()) -> Self:
        run = Run.of_agent(reference)
        spec = run.config(trust_code=True).env  # Nothing here imports the run's code.
        game = retro_game(spec)
        name = free_name(run.path.resolve().name, [RANDOM, *(entry.name for entry in taken)])
        return cls(name, run, game.name if game else spec.game, game)

    @property
    def is_folder(self) -> bool:
        return self.run.given_path.is_dir()


@dataclass(frozen=True)
class Shelf:
    """A folder of replays."""

    name: str
    folder: Path
    game: Game | None = None

    def files(self) -> dict[str, Path]:
        """Return the replays by name, the newest first. Links are left out."""
        found = [] if self.folder.is_symlink() and self.game else self.folder.glob("*.*")
        kept = (path for path in found if path.suffix in (".bk2", ".mp4") and not path.is_symlink())
        ordered = sorted(filter(Path.is_file, kept), key=lambda path: -path.stat().st_mtime)
        return {path.name: path for path in ordered}


@dataclass(frozen=True)
class Served:
    agents: list[Entry]
    games: dict[str, Game]
    replays: Path
    """Where the replays of play on the page go."""
    trust_code: bool = False
    _scratch: TemporaryDirectory = field(default_factory=lambda: TemporaryDirectory("-retrorig"))
    _fights: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def open(
        cls, references: Sequence[str], game_names: Sequence[str], replays: Path, trust_code: bool
    ) -> Self:
        """Serve these runs and games. With neither, serve every game that has its ROM."""
        agents: list[Entry] = []
        for reference in dict.fromkeys(references):
            agents.append(Entry.open(reference, agents))
        games = [find_game(name) for name in game_names]
        games += [lookup_game(entry.game_name) or entry.game for entry in agents if entry.game]
        if not (references or game_names):
            games = [game for _, game in sorted(all_games().items()) if game.rom]
        by_name = {game.name: game for game in reversed(games)}
        for path in SHIPPED_AGENTS.values():
            is_new = all(entry.run.given_path != path for entry in agents)
            if is_new and (shipped := Entry.open(str(path), agents)).game_name in by_name:
                agents.append(replace(shipped, name=f"{path.stem} (shipped)"))
        return cls(agents, dict(reversed(by_name.items())), replays, trust_code)

    @property
    def videos(self) -> Path:
        """The folder of filmed replays, which lasts as long as the process."""
        return Path(self._scratch.name)

    @property
    def runs(self) -> list[Entry]:
        return [entry for entry in self.agents if entry.is_folder]

    @property
    def shelves(self) -> list[Shelf]:
        of_runs = [Shelf(entry.name, entry.run.replays, entry.game) for entry in self.runs]
        return [*of_runs, Shelf("Played here", self.replays)]

    def states(self, game: Game) -> dict[str, str]:
        """Return a reference for each state of the game and of its runs, the default first."""
        own = (entry.run.states for entry in self.agents if entry.game_name == game.name)
        files = {path.stem: path for folder in own for path in folder.glob("*.state")}
        # A run has a copy for each level of a state, and the page has a menu for those.
        games_own = state_files(game)
        files = {n: path for n, path in files.items() if n.rpartition("@")[0] not in games_own}
        files |= games_own
        names = sorted(sorted(files, key=natural_order), key=default_state(game).__ne__)
        return {name: str(files[name]) for name in names} | {POWER_ON: POWER_ON}

    def fight_in(self, game: Game, reference: str) -> dict[str, Any]:
        """Tell who fights in a state, which sides pads control, and the CPU's level."""
        if (key := (game.name, reference)) not in self._fights:
            found: dict[str, Any] = {"left": "", "right": "", "pads": [], "level": 0}
            with suppress(InputError):  # That is reported to whoever plays it.
                if rules := read_profile(game).fight:
                    fight = read_fight(rules, StateLibrary(game).get(reference))
                    names = (fight.character, fight.opponent)
                    names = names if rules.ram.character else ("", "")
                    left, right = names[::-1] if fight.sides == ("right",) else names
                    found = {
                        "left": left,
                        "right": right,
                        "pads": fight.sides,
                        "level": fight.level,
                    }
            self._fights[key] = found
        return self._fights[key]

    def describe(self, entry: Entry, state: str) -> str:
        """Say who fights in a run's copy of a state, and at which level."""
        if not entry.game or (copy := entry.run.own_state(state)) == state:
            return ""
        fight = self.fight_in(entry.game, copy)
        words = [f"{fight['left']} vs {fight['right']}"] if fight["left"] else []
        return ", ".join(words + [f"level {fight['level']}"] * bool(fight["level"]))

    def playback(self, shelf: Shelf, path: Path) -> Playback:
        """Open a replay on a game that is served, whatever folder its notes name."""
        key = name_key(read_replay(path).game)
        game = shelf.game or next((g for g in self.games.values() if name_key(g.name) == key), None)
        if game is None:
            raise InputError(f"{path.name} is of a game that is not served. Add it with --game.")
        return open_playback(path, str(game.folders[0]))
