"""The checks of a fighter's profile. Each plays the real game through the training code."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import cast

import numpy as np

from retrorig.config.env import CROP_ONLY
from retrorig.envs.backends.fight import SIDES, FightBackend
from retrorig.envs.build import build
from retrorig.errors import InputError
from retrorig.fight.moves import compile_macro, special_slots
from retrorig.fight.saved import SavedFight
from retrorig.games.states import state_files
from retrorig.pool.isolated import try_states
from retrorig.records import State
from retrorig.tasks.matchups import read_fight
from retrorig.tasks.opening import OpenGame, bare_build_spec, open_game

Verdict = tuple[bool, str]
_ROUND_LIMIT_FRAMES = 12_000
_TRIES = 8  # The CPU may interrupt any one attempt.
_MOST_ROUNDS = 20
_COMPARED_FRAMES = 3000
_AFTERMATHS = 6
_AFTERMATH_FRAMES = 1800
_HIT_FRAMES = 30
"""Losses of health that are closer together than this are one hit."""
_STICK_PROBES = ("NOOP", "FORWARD", "BACK", "LEFT", "RIGHT")
_STYLES = {
    "standing still": "NOOP",
    "random play": None,
    "walking left": "LEFT",
    "walking right": "RIGHT",
}
"""The ways to play that may end a match. A mild CPU never beats an idle player, but a pit does."""
_INTRO_FRAMES = (0, 60, 120, 180, 300)


class NotCheckedError(Exception):
    """The profile or the states give too little for a check."""


class FightChecks:
    def __init__(self, game: OpenGame, states: Sequence[State], whole_cast: bool) -> None:
        """Check some states. With `whole_cast`, the game's others add characters and sides."""
        rules = game.build_spec.rules
        assert rules
        probes = (*_STICK_PROBES, *rules.buttons, *special_slots(rules))
        scenario = CROP_ONLY + game.spec.scenario.removeprefix(CROP_ONLY)
        probing = open_game(
            game.spec.replace(macros=probes, episode="match", scenario=scenario, try_specials=False)
        )
        self._spec = probing.spec
        self._build_spec = probing.build_spec
        self._probe = {name: len(self._spec.actions) + n for n, name in enumerate(probes)}
        self._rules = rules
        self._library = game.states
        self._state = states[0]
        self._fierce = self._at_hardest(self._state)
        self._cast = self._one_state_each(states, whole_cast)
        self._backend = cast(FightBackend, build(self._build_spec, self._state).base_env.backend)
        self._read = self._backend.emulator.read

    def _at_hardest(self, state: State) -> State:
        """Return the state with the CPU at its hardest, where that can be set."""
        has_level = read_fight(self._rules, state).level
        return self._library.derive(state, self._rules.levels) if has_level else state

    def _one_state_each(self, given: Sequence[State], whole: bool) -> dict[tuple[str, int], State]:
        """Pick a state for each character that a pad controls, and its side."""
        rules = self._rules
        game = self._build_spec.game
        states = list(given)
        assert game
        if not (rules.state and rules.ram.character):
            return {(next(iter(rules.characters), ""), 0): given[0]}
        for name in state_files(game) if whole else ():
            with suppress(InputError):
                states.append(self._library.get(name))
        found: dict[tuple[str, int], State] = {}
        for state in states:
            read = SavedFight(rules, state.payload).read
            for player in rules.humans(read, two_players=state.two_players)[:1]:
                found.setdefault((rules.character_names(read)[player], player), state)
        try_states(bare_build_spec(game), list(found.values()))
        return found

    def checks(self) -> Iterator[tuple[str, Callable[[], Verdict]]]:
        yield "walking changes the distance", self.walking
        yield "hits lower health", self.hits
        yield "a plain attack is no special", self.normal_attack
        for (name, player), state in self._cast.items():
            character = self._rules.characters.get(name)
            for slot, move in enumerate(character.specials if character else ()):
                check = partial(self.special, state, name, slot)
                yield f"{name}'s {move} from the {SIDES[player]}", check
        if missing := set(self._rules.characters) - {name for name, _ in self._cast}:
            yield "the other characters' specials", partial(_needs_states, sorted(missing))
        rules = self._rules
        has_plain_rounds = rules.ram.health and rules.rounds.timer_start and not rules.ram.lives
        if has_plain_rounds:
            yield "a knock-out ends the round", self.knock_out
        if rules.match or not has_plain_rounds:
            yield "a match ends", self.match_ends
        yield "seeds give different fights", self.seeds
        yield "the hardest CPU wins faster than the easiest", self.difficulty

    def _start(self, seed: int, state: State | None = None) -> None:
        self._backend.restart(state or self._state, seed, np.random.default_rng(seed))

    def _play(self, frames: int, probe: str | None = None, seed: int = 0) -> Iterator[int]:
        """Play a probe, or else at random, until the round ends. Yield the count of frames."""
        backend = self._backend
        rng = np.random.default_rng(seed)
        if probe:
            backend.press(self._probe[probe])
        rounds = backend.score.rounds
        for frame in range(frames):
            if not probe and frame % self._spec.frame_skip == 0:
                self._press_at_random(rng)
            over = any(backend.advance()[1:])
            yield frame + 1
            if over or backend.score.rounds > rounds:
                return

    def _press_at_random(self, rng: np.random.Generator) -> None:
        for player in self._backend.scores:
            self._backend.press(int(rng.integers(len(self._spec.actions))), player)

    def _play_match(self, probe: str | None, seed: int = 0) -> int:
        """Play until the match is over, or a round will not end. Return the count of frames."""
        score = self._backend.score
        frames = 0
        for number in range(_MOST_ROUNDS):
            rounds = score.rounds
            frames += max(self._play(_ROUND_LIMIT_FRAMES, probe, seed + number))
            if score.winner or score.rounds == rounds or "ending" in self._backend.outcome():
                break
        return frames

    def round_starts(self) -> Verdict:
        self._start(0)
        health = self._rules.health(self._read)
        full = self._rules.rounds.full_health
        full = full or max(health)
        who = " against ".join(self._backend.characters)
        detail = f"{who} on {self._state.name}, with health {health[0]} and {health[1]} of {full}"
        return all(0 < left <= full for left in health), detail

    def walking(self) -> Verdict:
        if not (x := self._rules.ram.x):
            raise NotCheckedError("the profile has no positions")

        def moved(probe: str, seed: int, wait: int) -> int:
            self._start(seed)
            list(self._play(wait, "NOOP"))
            player = self._backend.player
            before = x.read(self._read)
            max(self._play(15, probe))
            step = x.read(self._read)[player] - before[player]
            return step if before[player] < before[1 - player] else -step

        # Without timer_start, nothing tells when control begins, and a wall may be behind.
        for wait in (0,) if self._rules.rounds.timer_start else _INTRO_FRAMES:
            forward, back = (
                statistics.median(moved(probe, seed, wait) for seed in range(5))
                for probe in ("FORWARD", "BACK")
            )
            if walks := forward > 0 >= back and (back < 0 or not self._rules.rounds.timer_start):
                break
        return walks, f"in 15 frames, forward moved {forward:+} and back {back:+} towards"

    def hits(self) -> Verdict:
        dealt = taken = 0
        for seed in range(_TRIES):
            self._start(seed, self._fierce)
            for _ in self._play(_ROUND_LIMIT_FRAMES, seed=seed):
                score = self._backend.score
                if dealt + score.dealt and taken + score.taken:
                    return True, f"dealt {dealt + score.dealt} and took {taken + score.taken}"
            dealt, taken = dealt + score.dealt, taken + score.taken
        if dealt and self._rules.ram.lives:
            raise NotCheckedError(f"{_TRIES} rounds dealt {dealt}, and the opponent never hit back")
        return False, f"{_TRIES} rounds dealt {dealt} and took {taken}; check fight.ram.health"

    def _needs_status(self) -> None:
        if not (self._rules.ram.status and "special" in self._rules.statuses):
            raise NotCheckedError("the profile has no status that means special")

    def normal_attack(self) -> Verdict:
        self._needs_status()
        self._start(0)
        max(self._play(30, attack := next(iter(self._rules.buttons))))
        count = self._backend.score.specials
        return not count, f"{attack} counted as {count} specials"

    def special(self, state: State, character: str, slot: int) -> Verdict:
        self._needs_status()
        text = list(self._rules.characters[character].specials.values())[slot]
        for seed in range(_TRIES):
            self._start(seed, state)
            for _ in self._play(len(compile_macro(text, self._rules)) + 20, f"special{slot + 1}"):
                if self._backend.score.specials:
                    return True, text
        return False, f"{text!r} made no special in {_TRIES} tries on {state.name}"

    def knock_out(self) -> Verdict:
        for style in ("standing still", "random play"):
            for seed in range(3):
                self._start(seed, self._fierce)
                frames = max(self._play(_ROUND_LIMIT_FRAMES, _STYLES[style], seed))
                score, full = self._backend.score, self._rules.rounds.full_health
                if score.finish != "knock-out" or (_STYLES[style] and not score.rounds_lost):
                    continue
                health = self._rules.health(self._read)
                refilled = bool(score.winner) or health == (full or health[0],) * 2
                after = "the match ended" if score.winner else f"health is now {list(health)}"
                result = "lost" if score.rounds_lost else "won"
                return refilled, f"{style} {result} in {frames:,} frames, and {after}"
        return False, "no play ended a round by knock-out; check fight.rounds"

    def match_ends(self) -> Verdict:
        most_rounds = 0
        for style, probe in _STYLES.items():
            self._start(0, self._fierce)
            frames = self._play_match(probe)
            score = self._backend.score
            most_rounds = max(most_rounds, score.rounds)
            if score.winner:
                told = (
                    f"{style} won {score.rounds_won} and lost {score.rounds_lost} rounds in "
                    f"{frames:,} frames"
                )
                fault = self._fault_of_result(is_idle=probe == "NOOP")
                return not fault, "; ".join(filter(None, (told, fault)))
        return False, (
            f"no play ended a match, and the longest had {most_rounds} rounds; check fight.rounds, "
            "or name what says that a match is over in [fight.match]"
        )

    def _fault_of_result(self, is_idle: bool) -> str | None:
        score = self._backend.score
        is_unbeaten = score.winner == "agent" and not score.rounds_lost
        if is_idle and (score.dealt > score.taken or (is_unbeaten and score.taken)):
            return "player 1 should come first in fight.ram"
        lead = score.rounds_won - score.rounds_lost
        if lead * {"agent": -1, "opponent": 1}.get(str(score.winner), 0) > 0 and self._rules.match:
            return f"yet the {score.winner} won, so check fight.match.won"
        if self._rules.ram.lives and not self._rules.match and self._ends_early():
            return "but the fight went on, so name what says that it is over in [fight.match]"
        return None

    def _ends_early(self) -> bool:
        """Look past the end of this match and of a few more, since a last life may be short."""
        for seed in range(1, _AFTERMATHS + 1):
            if self._backend.score.winner and self._fights_on():
                return True
            if seed < _AFTERMATHS:
                self._start(seed, self._fierce)
                self._play_match(None, seed * _MOST_ROUNDS)
        return False

    def _fights_on(self) -> bool:
        """Tell whether the players still trade hits, before any new match gives them lives."""
        lives = self._rules.ram.lives
        rng = np.random.default_rng(0)
        assert lives
        left = lives.read(self._read)
        health = self._rules.health(self._read)
        hits: list[int] = []
        for frame in range(_AFTERMATH_FRAMES):
            if frame % self._spec.frame_skip == 0:
                self._press_at_random(rng)
            self._backend.advance()
            before, health = health, self._rules.health(self._read)
            had, left = left, lives.read(self._read)
            if np.greater(left, had).any():
                break
            is_hit = left != had or any(
                0 < now < old for now, old in zip(health, before, strict=True)
            )
            if is_hit and frame > max(hits, default=0) + _HIT_FRAMES:
                hits.append(frame)
        return len(hits) > 1

    def seeds(self) -> Verdict:
        if not self._rules.generator:
            raise NotCheckedError("the profile has no generator")

        def fight(seed: int) -> tuple:
            self._start(seed)
            watched = self._rules.ram.x.read if self._rules.ram.x else self._rules.health
            return tuple(watched(self._read) for _ in self._play(400, "NOOP"))

        fights = [fight(seed) for seed in range(4)]
        if fight(0) != fights[0]:
            return False, "one seed gave two different fights"
        count = len(set(fights))
        return count > 1, f"4 seeds gave {count} different fights, with no wait at the start"

    def difficulty(self) -> Verdict:
        if (hardest := self._rules.levels) < 2:
            raise NotCheckedError("the profile has no difficulty bytes")
        if not read_fight(self._rules, self._state).level:
            if self._backend.is_versus:
                raise NotCheckedError(f"{self._state.name} has no CPU")
            return False, f"{self._state.name} holds none of the first difficulty byte's values"
        easy: list[dict[str, float]] = []
        hard: list[dict[str, float]] = []
        easiest = self._library.derive(self._state, 1)
        for seed in range(_MOST_ROUNDS):
            easy.append(self._fortunes(easiest, seed))
            hard.append(self._fortunes(self._fierce, seed))
            leads = {name: _lead(hard, easy, name) for name in easy[0]} if seed >= 4 else {}
            if max(leads.values(), default=0) > 3.5:
                break
        name = max(leads, key=leads.__getitem__)
        low, high = (statistics.fmean(one[name] for one in level) for level in (easy, hard))
        return leads[name] > 2, (
            f"random play lost {low:.1f} {name} at 1 and {high:.1f} at {hardest}, "
            f"over {seed + 1} tries each"
        )

    def _fortunes(self, state: State, seed: int) -> dict[str, float]:
        """Play at random, and return the measures that a harder CPU should raise."""
        self._start(seed, state)
        score = self._backend.score
        if not self._rules.ram.lives:
            frames = max(self._play(_ROUND_LIMIT_FRAMES, seed=seed))
            return {"health a second": 60 * score.taken / frames}
        frames = 0
        while frames < _COMPARED_FRAMES and not (
            score.winner or "ending" in self._backend.outcome()
        ):
            frames += max(
                self._play(_COMPARED_FRAMES - frames, seed=seed * _COMPARED_FRAMES + frames)
            )
        return {
            "health a second": 60 * score.taken / frames,
            "lives a minute": 3600 * score.rounds_lost / frames,
            "more lives than it took": score.rounds_lost - score.rounds_won,
        }

    def close(self) -> None:
        self._backend.close()


def _lead(ahead: list[dict[str, float]], behind: list[dict[str, float]], name: str) -> float:
    """Return the difference of a measure's two means, in standard errors."""
    high, low = ([one[name] for one in tries] for tries in (ahead, behind))
    error = math.sqrt((statistics.variance(high) + statistics.variance(low)) / len(high))
    return (statistics.fmean(high) - statistics.fmean(low)) / max(error, 1e-9)


def _needs_states(characters: list[str]) -> Verdict:
    raise NotCheckedError(f"no state has a pad on {', '.join(characters)}")
