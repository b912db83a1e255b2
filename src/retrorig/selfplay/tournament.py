"""A round robin among agents, random play and the CPU's levels."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from retrorig.config.env import CROP_ONLY, EnvSpec
from retrorig.config.league import MATCH_RULES
from retrorig.config.run import Config
from retrorig.errors import InputError
from retrorig.evaluation.episodes import episode_seeds, play_episodes
from retrorig.evaluation.models import is_model_file
from retrorig.evaluation.opponents import open_fighter
from retrorig.evaluation.trained import TrainedAgent, open_model
from retrorig.files import free_name, publish_new
from retrorig.pool.master import WorkerPool
from retrorig.records import RANDOM, State
from retrorig.rollout.opponents import Opponent, specs_of
from retrorig.selfplay.ratings import Standings
from retrorig.store.run import Run
from retrorig.tasks.opening import open_game
from retrorig.tasks.versus import check_same_controls, check_two_sided, is_versus, versus_states


@dataclass(frozen=True)
class Entrant:
    agent: TrainedAgent
    run_name: str


def enter(
    references: Sequence[str], snapshots: int, device: str, trust_code: bool = False
) -> dict[str, Entrant]:
    """By name. A run brings its fixed opponents and some snapshots; a checkpoint comes alone."""
    found = {}
    models = [Path(one).expanduser() for one in references if is_model_file(one)]
    for reference in (one for one in references if one != RANDOM and not is_model_file(one)):
        run, path = Run.with_checkpoint(reference)
        found[path.resolve()] = (run, Path(reference).expanduser() != path)
    if not (found or models):
        raise InputError("Name at least one run. Random play takes part by itself.")
    entrants: dict[str, Entrant] = {}
    run_names: dict[Path, str] = {}

    def add(run: Run, path: Path, suffixed: bool) -> None:
        home = run.path.resolve()
        name = run_names.setdefault(home, free_name(_unreserved(home.name), run_names.values()))
        entrant = Entrant(open_fighter(run, path, device, trust_code), name)
        steps = entrant.agent.steps
        if not any((e.run_name, e.agent.steps) == (name, steps) for e in entrants.values()):
            entrants[free_name(f"{name}@{steps}" if suffixed else name, entrants)] = entrant

    for path, (run, whole) in sorted(found.items()):
        add(run, path, suffixed=not whole)
        for earlier in _spread(run.snapshots() or run.milestones(), snapshots) if whole else ():
            add(run, earlier, suffixed=True)
    for run in (run for _, (run, whole) in sorted(found.items()) if whole):
        for folder in sorted(run.opponents.glob("*")):
            if is_model_file(folder):
                models.append(folder)
            elif folder.name not in entrants:
                add(*Run.with_checkpoint(folder), suffixed=False)
    for file in {file.read_bytes(): file for file in models}.values():
        host = next((entrant.agent.config.env for entrant in entrants.values()), None)
        agent = open_model(file, {}, trust_code, host)
        check_two_sided(agent.config.env, str(file))
        name = free_name(_unreserved(agent.name), entrants)
        entrants[name] = Entrant(agent, name)
    (first, one), *others = entrants.items()
    for name, other in others:
        check_same_controls(one.agent.config.env, other.agent.config.env, first, name)
    return entrants


def _unreserved(name: str) -> str:
    return f"run-{name}" if re.fullmatch(rf"{RANDOM}|cpu-\d+", name) else name


def _spread(paths: Sequence[Path], count: int) -> list[Path]:
    count = min(count, len(paths))
    return [paths[index * len(paths) // count] for index in range(count)]


class Tournament:
    """Each agent takes the left against every other, so each pair meets equally on both sides."""

    def __init__(
        self,
        entrants: dict[str, Entrant],
        config: Config,
        episodes: int,
        levels: Sequence[int] | None,
        cpu_state: str | None,
    ) -> None:
        """`config` gives the two-player states, the seed, the workers and the match's rules."""
        self._entrants = entrants
        self._config = config
        self._opponents = [e.agent.as_opponent(name) for name, e in entrants.items()] + [
            Opponent(RANDOM)
        ]
        # Random play has the game's own actions, whatever an entrant's wrappers make of them.
        self._unwrapped = specs_of(self._opponents)[0].replace(
            wrappers=(), reward=None, buttons="auto"
        )
        game = open_game(config.env.replace(game=self._unwrapped.game))
        spec = game.spec
        build_spec = game.build_spec
        self._library = game.states
        self._rules = {name: spec.flat()[name] for name in MATCH_RULES} | {"side": "auto"}
        trained_on = [
            state for e in entrants.values() for state in e.agent.config.league.versus_states
        ]
        self._versus = versus_states(game, config.states or trained_on)
        assert build_spec.rules
        library = game.states
        self._anchors = dict[str, State]()
        for level in range(1, build_spec.rules.levels + 1) if levels is None else levels:
            if is_versus(build_spec.rules, base := library.get(cpu_state)):
                raise InputError(f"No CPU plays in {base.name}. Name another with --cpu-state.")
            self._anchors[f"cpu-{level}"] = replace(
                library.derive(base, level), name=f"cpu-{level}"
            )
        if levels is None and not build_spec.rules.levels:  # Its CPU has one strength.
            with suppress(InputError):
                if not is_versus(build_spec.rules, base := library.get(cpu_state)):
                    self._anchors["cpu-1"] = replace(base, name="cpu-1")
        self._seeds = episode_seeds(config.seed, (episodes + 1) // 2 * 2)
        self._half = len(self._seeds) // 2
        self.identical = 0
        self.replays: list[str] = []

    @property
    def episodes(self) -> int:
        meetings = (len(self._opponents) - 1) * len(self._versus) * self._half
        return len(self._opponents) * (meetings + len(self._anchors) * len(self._seeds))

    def play(self, record: Path | None, on_progress: Callable[[int], object]) -> Standings:
        episodes = []
        for player, opponent, results in self._results(record):
            episodes += [(player, opponent, result["winner"]) for result in results]
            self.identical += len(results) - len({result["fingerprint"] for result in results})
            for path in (Path(result["replay"]) for result in results if "replay" in result):
                with suppress(OSError):  # The names may be too long for a file's.
                    path = publish_new(path, path.with_name(f"{player}-v-{opponent}.bk2"))
                self.replays.append(str(path))
            on_progress(len(episodes))
        origins = {n: (e.run_name, e.agent.steps) for n, e in self._entrants.items()}
        return Standings.of(episodes, origins)

    def _results(self, record: Path | None) -> Iterator[tuple[str, str, list[dict[str, Any]]]]:
        config = self._config
        anchors = list(self._anchors.values())

        def spec_of(player: Opponent) -> EnvSpec:
            return (player.spec or self._unwrapped).replace(
                **self._rules, scenario=f"{CROP_ONLY}scenario"
            )

        for spec, players in groupby(self._opponents, spec_of):
            opponent_specs = specs_of(self._opponents)
            game = replace(open_game(spec), states=self._library)
            with WorkerPool(
                game, config.workers, self._versus[:1], record=record, _opponents=opponent_specs
            ) as pool:
                pool.load_states([*self._versus, *anchors])
                for player in players:
                    others = [opponent for opponent in self._opponents if opponent is not player]
                    for states, seeds in (
                        (self._versus, self._seeds[: self._half]),
                        (anchors, self._seeds),
                    ):
                        found = play_episodes(
                            pool, player.policy, states, seeds, config.eval_epsilon, against=others
                        )
                        for name, results in found.items():
                            yield player.name, results[0].get("rival", name), results
