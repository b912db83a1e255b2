"""Playing from power-on through a fighter's menus, and on up its ladder."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice

import numpy as np

from retrorig.config.rules import MenuStep, RamValue, Rules
from retrorig.emulator.core import Emulator
from retrorig.emulator.input_log import split_pads
from retrorig.fight.notation import parse_pads
from retrorig.fight.referee import Referee
from retrorig.games.states import POWER_ON, pack
from retrorig.records import State
from retrorig.tasks.matchups import SIDES, Matchup, read_fight

# Loading a state runs a frame, and the referee must still see the timer at rest after that.
_FRAMES_BEFORE_CONTROL = 4


class AstrayError(Exception):
    """The game did not do what the profile says."""

    def __init__(self, what: str, screen: np.ndarray) -> None:
        super().__init__(what, screen)
        self.what = what
        self.screen = screen


class Walk:
    """One way to a match-up. Between two humans, its character is player 1's."""

    def __init__(self, emulator: Emulator, rules: Rules, wanted: Matchup) -> None:
        self._emulator = emulator
        self._rules = rules
        self._wanted = wanted
        self._player = SIDES.index(wanted.sides[0])
        self._limit_frames = rules.rounds.scene_limit_frames

    def through_menus(self) -> State:
        """Return the first fight. Its opponent is the wanted one if the menus offer a choice."""
        assert self._rules.menus
        steps = self._rules.menus.steps(len(self._wanted.sides))
        self._emulator.load(State(POWER_ON, b""))
        state = None
        for number, step in enumerate(steps, 1):
            try:
                state = self._take(step)
            except AstrayError as error:
                raise AstrayError(f"at menu step {number}, {error.what}", error.screen) from None
        state = state or self._to_round(self._referee())
        self._check(state, any(step.until == "opponent" for step in steps))
        return state

    def up_the_ladder(self, start: State) -> Iterator[State]:
        """Win each match from `start` on, and yield the beginning of the next."""
        self._emulator.load(start)
        referee = self._referee()
        self._to_round(referee)
        for _ in range(self._rules.rounds.ladder_matches - 1):
            self._win_round(referee)
            state = self._to_round(referee)
            while any(referee.marks):
                self._win_round(referee)
                state = self._to_round(referee)
            self._check(state, with_opponent=False)
            yield state

    def _take(self, step: MenuStep) -> State | None:
        """Play one step. Return the fight if the step leads right into it."""
        presses = self._frames_of(step.press)
        if step.roster:
            return self._by_roster(presses, step.roster)
        if step.until == "fight":
            return self._to_round(self._referee(), presses)
        if not step.until:
            self._play(presses)
            return None
        for _ in range(self._limit_frames // len(presses) + 1):
            if self._holds(step.until):
                return None
            self._play(presses)
        raise self._astray(f"{self._awaited(step.until)} did not come")

    def _holds(self, until: RamValue | str) -> bool:
        if isinstance(until, RamValue):
            return until.holds(self._emulator.read)
        names = self._rules.character_names(self._emulator.read)
        return names[self._player ^ (until == "opponent")] == self._awaited(until)

    def _awaited(self, until: RamValue | str) -> str:
        if isinstance(until, RamValue):
            return str(until)
        return self._wanted.opponent if until == "opponent" else self._wanted.character

    def _by_roster(self, presses: Sequence[int], roster: Sequence[Sequence[str]]) -> State:
        """Press on to a fight, and so learn where the cursor begins.

        Then go back to before each press in turn and move the cursor there, until the fight that
        follows has the right character. That finds the select screen with no word from RAM.
        """
        before_presses: list[bytes] = []
        state = self._to_round(self._referee(), presses, before_presses.append)
        first = read_fight(self._rules, state).character
        places = {name: (x, y) for y, row in enumerate(roster) for x, name in enumerate(row)}
        if first == self._wanted.character or not {first, self._wanted.character} <= set(places):
            return state
        right, down = np.subtract(places[self._wanted.character], places[first])
        moves = ["DOWN"] * down + ["UP"] * -down + ["RIGHT"] * right + ["LEFT"] * -right
        route = self._frames_of(", ".join(f"{move}, N" for move in moves))
        for payload in reversed(before_presses):
            self._emulator.restore(payload, "a menu")
            self._play(route)
            with suppress(AstrayError):
                state = self._to_round(self._referee(), presses)
                if read_fight(self._rules, state).character == self._wanted.character:
                    return state
        raise self._astray(f"no move of the cursor led from {first} to {self._wanted.character}")

    def _to_round(
        self,
        referee: Referee,
        presses: Sequence[int] = (0,),
        before_press: Callable[[bytes], object] | None = None,
    ) -> State:
        """Repeat `presses` until a round is about to start, and return that moment."""
        timer = self._rules.ram.timer
        resting: deque[bytes] = deque(maxlen=_FRAMES_BEFORE_CONTROL)
        for frame, pads in enumerate(islice(cycle(presses), self._limit_frames)):
            if before_press and not resting and frame % len(presses) == 0:
                before_press(self._emulator.save())
            self._play([0 if resting else pads])  # START would pause the fight.
            referee.watch_between()
            if referee.round_starts():
                payload = resting[0] if resting else self._emulator.save()
                return State(self._wanted.state_name, pack(payload))
            if timer and timer.read(self._emulator.read) == self._rules.rounds.timer_start:
                resting.append(self._emulator.save())
            else:
                resting.clear()
        raise self._astray(f"no round started within {self._limit_frames:,} frames")

    def _win_round(self, referee: Referee) -> None:
        """Leave the opponent the least health that lives and let time run out, or knock it out."""
        ram, win = self._rules.ram, self._rules.quick_win
        assert win and ram.health
        assign = self._emulator.data.memory.assign
        least = self._rules.rounds.knocked_out + (2 if win.timer else 0)
        for _ in range(self._limit_frames):
            for pair in filter(None, (ram.health, win.health_copy)):
                assign(pair.addresses[self._player], pair.type, referee.full_health)
                assign(pair.addresses[1 - self._player], pair.type, least)
            if win.timer and ram.timer and ram.timer.read(self._emulator.read) > win.timer:
                assign(ram.timer.address, ram.timer.type, win.timer)
            self._play([0])
            if end := referee.watch()[1]:
                if end.winner == self._player:
                    return
                break
        raise self._astray("the writes of quick_win did not win the round")

    def _check(self, state: State, with_opponent: bool) -> None:
        """Refuse a state whose bytes hold another fight than the wanted one."""
        found = read_fight(self._rules, state).matchup
        wanted = self._wanted if with_opponent else self._wanted._replace(opponent=found.opponent)
        if found != wanted:
            raise self._astray(f"the fight that began was {found}")

    def _frames_of(self, inputs: str) -> list[int]:
        assert self._rules.menus
        console = self._emulator.game.console
        return parse_pads(inputs, console, self._rules.menus.tap_frames, self._limit_frames)

    def _play(self, frames: Sequence[int]) -> None:
        """Play inputs. For a lone human on the right, the two pads change places."""
        for pads in frames:
            for pad, mask in enumerate(split_pads(pads)):
                self._emulator.press(mask, pad ^ self._player)
            self._emulator.step()

    def _referee(self) -> Referee:
        return Referee(self._rules, self._emulator.read)

    def _astray(self, what: str) -> AstrayError:
        return AstrayError(what, self._emulator.screen())
