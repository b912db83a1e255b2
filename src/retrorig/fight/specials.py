"""Trying a character's specials on the real game, and finding timings with which they come out."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal

import numpy as np

from retrorig.config.rules import Rules
from retrorig.emulator.core import Emulator, Snapshot
from retrorig.fight.controller import Controller, attack_buttons
from retrorig.fight.moves import attacks, compile_macro, lasting
from retrorig.fight.notation import parse_parts
from retrorig.fight.referee import Referee
from retrorig.fight.saved import SavedFight
from retrorig.games.known_moves import KnownMoves
from retrorig.records import State

Verdict = Literal["works", "fails", "unknown"]
_SEEDS = 8
_SUCCESSES, _FAILURES = 3, 2
"""Either count decides. A try that the opponent interrupts counts for neither."""
_START_UP_FRAMES = 20
_EXPOSED_FRAMES = 3
"""For this long after its last input, the opponent can still keep a move from starting."""
_WAIT_FRAMES = 23
_WALK_FRAMES = 120
_REST_FRAMES = 8
_LONG_FRAMES = (1, 2, 3, 4, 6, 10, 20, 35, 50, 60, 75, 90, 120)
_SHORT_FRAMES = (1, 2, 3, 4, 6)
_INTERRUPTED = ("guarding_high", "guarding_low", "stunned", "thrown")


def nearby_timings(text: str, rules: Rules) -> list[str]:
    """Return the same inputs with other durations, the nearest first.

    The longest parts, such as a charge, vary together, and so do the others.
    """
    parts = list(parse_parts(text, rules.part_frames))
    durations = [frames for _, frames in parts]
    is_long = [frames == max(durations) for frames in durations]
    if all(is_long):
        # A tap of an attack stays a tap, since holding it may make another move.
        is_tap = durations[0] in _SHORT_FRAMES and attacks(compile_macro(parts[0][0], rules), rules)
        is_long = [not is_tap] + [False] * len(parts[1:])
    found: dict[str, float] = {}
    for long, short in product((0, *_LONG_FRAMES), (0, *_SHORT_FRAMES)):  # 0 leaves it as it is.
        new = [(long if one else short) or old for one, old in zip(is_long, durations, strict=True)]
        written = (f"{inputs}*{frames}" for (inputs, _), frames in zip(parts, new, strict=True))
        if distance := sum(abs(math.log(a / b)) for a, b in zip(new, durations, strict=True)):
            found[", ".join(written)] = distance
    return sorted(found, key=found.__getitem__)


def try_specials(emulator: Emulator, rules: Rules, state: State, player: int) -> KnownMoves | None:
    """Return the specials to use for a player's character, or None if no round of its starts."""
    character = rules.character_names(SavedFight(rules, state.payload).read)[player]
    tries = _Tries(emulator, rules, state, player)
    if not tries.start(0) or rules.character_names(emulator.read)[player] != character:
        return None
    own = rules.characters[character].specials
    working: dict[str, str] = {}
    failed: list[str] = []
    notes = []
    for name, text in own.items():
        if text in own:  # The profile itself gives this slot to another move.
            continue
        verdict, found = tries.search([text, *nearby_timings(text, rules)])
        if verdict == "works":
            working[name] = found
            notes += [f'{character}\'s {name} comes out as "{found}".'] * (found != text)
        elif verdict == "fails":
            failed.append(name)
        else:
            notes.append(f"{character}'s {name} could not be confirmed, and is the profile's.")
    if not working:
        return KnownMoves(own, [f"No special of {character} was confirmed, so the profile's stay."])
    stand_ins = {name: list(working)[n % len(working)] for n, name in enumerate(failed)}
    for name, other in stand_ins.items():
        notes.append(f"{character}'s {name} never came out, so its slot has {other}.")
    return KnownMoves(own | working | stand_ins, notes)


class _Tries:
    """Plays moves from snapshots of a round: at the distance that it has, and from close by."""

    def __init__(self, emulator: Emulator, rules: Rules, state: State, player: int) -> None:
        self._emulator = emulator
        self._rules = rules
        self._state = state
        self._player = player
        self._snapshots: dict[tuple[int, bool], Snapshot | None] = {}
        self._interrupted = {rules.statuses.get(name) for name in _INTERRUPTED}

    def search(self, timings: Sequence[str]) -> tuple[Verdict, str]:
        """Return the first timing that works. If none does, tell whether any had fair tries."""
        verdicts = set()
        for text in timings:
            if (verdict := self._verdict(text)) == "works":
                return verdict, text
            verdicts.add(verdict)
        return "fails" if "fails" in verdicts else "unknown", ""

    def _verdict(self, text: str) -> Verdict:
        if (far := self._verdict_at(text, close=False)) == "works":
            return far
        near = self._verdict_at(text, close=True) if self._rules.ram.x else far
        return far if near == "unknown" else near

    def _verdict_at(self, text: str, close: bool) -> Verdict:
        outcomes = []
        for seed in range(_SEEDS):
            if (seed, close) not in self._snapshots:
                self._snapshots[seed, close] = self._prepared(seed, close)
            if snapshot := self._snapshots[seed, close]:
                self._emulator.go_back(snapshot)
                outcomes.append(self._comes_out(text))
            if outcomes.count(True) == _SUCCESSES:
                return "works"
            if outcomes.count(False) == _FAILURES + 2 * outcomes.count(True):
                return "fails"
        return "works" if True in outcomes else "unknown"

    def start(self, seed: int) -> bool:
        """Play up to the start of a round against the easiest CPU. Return whether one came."""
        saved = SavedFight(self._rules, self._state.payload)
        saved.seed(np.random.default_rng(seed))
        if self._rules.levels:
            saved.set_difficulty(1)
        self._emulator.load(self._state, bytes(saved.payload))
        referee = Referee(self._rules, self._emulator.read)
        for _ in range(self._rules.rounds.scene_limit_frames):
            self._emulator.step(draw=False)
            if referee.round_starts():
                return True
        return False

    def _prepared(self, seed: int, close: bool) -> Snapshot | None:
        """Return a moment at which the player is free to move, if the opponent leaves it one."""
        if not self.start(seed):
            return None
        # The waits differ, since a CPU may open each round alike.
        deque(self._statuses("NOOP", seed * _WAIT_FRAMES), maxlen=0)
        if close:
            least = math.inf
            for frame, _ in enumerate(self._statuses(f"FORWARD*{_WALK_FRAMES}")):
                if frame % _REST_FRAMES == _REST_FRAMES - 1:
                    if abs(self._gap()) >= least:
                        break
                    least = abs(self._gap())
        standing = self._rules.statuses.get("standing")
        rested = 0
        for status in self._statuses(f"NOOP*{_WALK_FRAMES}"):
            rested = rested + 1 if standing in (status, None) else 0
            if rested > _REST_FRAMES:
                return self._emulator.snapshot()
        return None

    def _comes_out(self, text: str) -> bool | None:
        """Tell whether the inputs make a special, or return None if the opponent was in the way."""
        before = self._standing()
        is_clean = True
        exposed_frames = len(compile_macro(text, self._rules)) + _EXPOSED_FRAMES
        for frame, status in enumerate(self._statuses(text, _START_UP_FRAMES)):
            if status == self._rules.statuses["special"]:
                return True
            if frame < exposed_frames:
                is_clean &= status not in self._interrupted and self._standing() == before
        return False if is_clean else None

    def _standing(self) -> tuple[int, bool]:
        return self._rules.health(self._emulator.read)[self._player], self._gap() > 0

    def _gap(self) -> int:
        """Return how far the opponent is to the right. Without positions, nobody changes sides."""
        x = self._rules.ram.x.read(self._emulator.read) if self._rules.ram.x else (0, 1)
        return x[1 - self._player] - x[self._player]

    def _statuses(self, text: str, further_frames: int = 0) -> Iterator[int]:
        """Play inputs as training does, and yield the player's status after each frame."""
        emulator, rules = self._emulator, self._rules
        assert rules.ram.status
        macro = compile_macro(text, rules)
        buttons = attack_buttons(rules, emulator.read, self._player) or list(rules.buttons.values())
        controller = Controller([macro], buttons, emulator.game.console.mask, lasting(rules))
        controller.choose(0)
        for _ in range(len(macro) + further_frames):
            emulator.control(controller.next_pad(self._gap() >= 0), self._player)
            emulator.step(draw=False)
            yield rules.ram.status.read(emulator.read)[self._player]
