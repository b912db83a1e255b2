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
from retrorig.tasks.opening import OpenGame, bare_build_spec, open_game

Verdict = tuple[bool, str]
_ROUND_LIMIT_FRAMES = 12_000
_TRIES = 8  # The CPU may interrupt any one attempt.
_MOST_ROUNDS = 20
_INTRO_FRAMES = (0, 60, 120, 180, 300)


class NotCheckedError(Exception):
    """The profile or the states give too little for a check."""


class FightChecks:
    def __init__(self, game: OpenGame, states: Sequence[State], whole_cast: bool) -> None:
        """Check some states. With `whole_cast`, the game's others add characters and sides."""
        rules = game.build_spec.rules
        assert rules
        probes = ("N", "F", "B", *rules.buttons, *special_slots(rules))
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
        self._cast = self._one_state_each(states, whole_cast)
        self._backend = cast(FightBackend, build(self._build_spec, self._state).base_env.backend)
        self._read = self._backend.emulator.read

    def _one_state_each(self, given: Sequence[State], whole: bool) -> dict[tuple[str, int], State]:
        """Pick a state for each character that a pad controls, and its side."""
        rules, game, states = self._rules, self._build_spec.game, list(given)
        assert game
        if not rules.state:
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
        if self._rules.ram.health and self._rules.rounds.timer_start:
            yield "a knock-out ends the round", self.knock_out
        else:
            yield "a match ends", self.match_ends
        yield "seeds give different fights", self.seeds
        yield "the hardest CPU wins faster than the easiest", self.difficulty

    def _start(self, seed: int, state: State | None = None) -> None:
        self._backend.restart(state or self._state, seed, np.random.default_rng(seed))

    def _play(self, frames: int, probe: str | None = None, seed: int = 0) -> Iterator[int]:
        """Play a probe, or else at random, until the round ends. Yield the count of frames."""
        backend, rng = self._backend, np.random.default_rng(seed)
        if probe:
            backend.press(self._probe[probe])
        rounds = backend.score.rounds
        for frame in range(frames):
            if not probe and frame % self._spec.frame_skip == 0:
                backend.press(int(rng.integers(len(self._spec.actions))))
            over = any(backend.advance()[1:])
            yield frame + 1
            if over or backend.score.rounds > rounds:
                return

    def round_starts(self) -> Verdict:
        self._start(0)
        health, full = self._rules.health(self._read), self._rules.rounds.full_health
        full = full or max(health)
        who = " against ".join(self._backend.characters)
        detail = f"{who} on {self._state.name}, with health {health[0]} and {health[1]} of {full}"
        return all(0 < left <= full for left in health), detail

    def walking(self) -> Verdict:
        if not (x := self._rules.ram.x):
            raise NotCheckedError("the profile has no positions")

        def moved(probe: str, seed: int, wait: int) -> int:
            self._start(seed)
            list(self._play(wait, "N"))
            player, before = self._backend.player, x.read(self._read)
            max(self._play(15, probe))
            step = x.read(self._read)[player] - before[player]
            return step if before[player] < before[1 - player] else -step

        # Without timer_start, nothing tells when control begins, and a wall may be behind.
        for wait in (0,) if self._rules.rounds.timer_start else _INTRO_FRAMES:
            forward, back = (statistics.median(moved(p, s, wait) for s in range(5)) for p in "FB")
            if walks := forward > 0 >= back and (back < 0 or not self._rules.rounds.timer_start):
                break
        return walks, f"in 15 frames, F moved {forward:+} and B {back:+} towards"

    def hits(self) -> Verdict:
        dealt = taken = 0
        for seed in range(_TRIES):
            self._start(seed)
            for _ in self._play(_ROUND_LIMIT_FRAMES, seed=seed):
                score = self._backend.score
                if dealt + score.dealt and taken + score.taken:
                    return True, f"dealt {dealt + score.dealt} and took {taken + score.taken}"
            dealt, taken = dealt + score.dealt, taken + score.taken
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
        for seed in range(3):
            self._start(seed)
            frames, backend = max(self._play(_ROUND_LIMIT_FRAMES, "N")), self._backend
            score, full = backend.score, self._rules.rounds.full_health
            if score.finish == "knock-out" and score.rounds_lost:
                health = self._rules.health(self._read)
                refilled = bool(score.winner) or health == (full or health[0],) * 2
                after = "the match ended" if score.winner else f"health is now {list(health)}"
                return refilled, f"standing still lost in {frames:,} frames, and {after}"
        return False, "standing still never lost by knock-out; check fight.rounds"

    def match_ends(self) -> Verdict:
        self._start(0)
        score, frames = self._backend.score, 0
        for _ in range(_MOST_ROUNDS):
            rounds = score.rounds
            frames += max(self._play(_ROUND_LIMIT_FRAMES, "N"))
            if score.winner or score.rounds == rounds:
                break
        if not score.winner:
            return False, f"{frames:,} frames ended {score.rounds} rounds; check fight.rounds"
        fair = score.winner != "agent" and not score.dealt > score.taken
        return fair, (
            f"standing still won {score.rounds_won} and lost {score.rounds_lost} rounds in "
            f"{frames:,} frames{'' if fair else '; player 1 should come first in fight.ram'}"
        )

    def seeds(self) -> Verdict:
        if not self._rules.generator:
            raise NotCheckedError("the profile has no generator")

        def fight(seed: int) -> tuple:
            self._start(seed)
            watched = self._rules.ram.x.read if self._rules.ram.x else self._rules.health
            return tuple(watched(self._read) for _ in self._play(400, "N"))

        fights = [fight(seed) for seed in range(4)]
        if fight(0) != fights[0]:
            return False, "one seed gave two different fights"
        count = len(set(fights))
        return count > 1, f"4 seeds gave {count} different fights, with no wait at the start"

    def difficulty(self) -> Verdict:
        if (hardest := self._rules.levels) < 2:
            raise NotCheckedError("the profile has no difficulty bytes")
        rates: dict[int, list[float]] = {1: [], hardest: []}
        states = {level: self._library.derive(self._state, level) for level in rates}
        for seed in range(_MOST_ROUNDS):
            for level, state in states.items():
                self._start(seed, state)
                frames = max(self._play(_ROUND_LIMIT_FRAMES, seed=seed))
                rates[level].append(60 * self._backend.score.taken / frames)
            if seed >= 4 and _lead(rates[hardest], rates[1]) > 3.5:
                break
        easy, hard = map(statistics.fmean, rates.values())
        return _lead(rates[hardest], rates[1]) > 2, (
            f"random play lost {easy:.1f} health a second at 1 and {hard:.1f} at {hardest}, "
            f"over {seed + 1} rounds each"
        )

    def close(self) -> None:
        self._backend.close()


def _lead(ahead: list[float], behind: list[float]) -> float:
    """Return the difference of two means, in standard errors."""
    error = math.sqrt((statistics.variance(ahead) + statistics.variance(behind)) / len(ahead))
    return (statistics.fmean(ahead) - statistics.fmean(behind)) / max(error, 1e-9)


def _needs_states(characters: list[str]) -> Verdict:
    raise NotCheckedError(f"no state has a pad on {', '.join(characters)}")
