"""Following rounds and matches from RAM."""

from dataclasses import dataclass, replace
from typing import Any

from retrorig.config.rules import Reader, Rules

_CALL_FRAMES = 120
"""How long a game may take to call a match after what looks like its last stock."""


@dataclass(frozen=True)
class RoundEnd:
    winner: int | None
    """The winner is player 0 or 1, or None in a draw."""
    finish: str
    """The finish is knock-out or time-out."""
    is_new: bool = True
    """It is false when the game tells only later that the match ended with this round."""


Seen = tuple[tuple[int, int], RoundEnd | None]
"""The health that each side lost on a frame, and the round's end if it came."""


def _ahead(one: Any, two: Any) -> int | None:
    return None if one == two else int(two > one)


def _knocks_out(rules: Rules) -> bool:
    ram, rounds = rules.ram, rules.rounds
    return bool(ram.health or rounds.full_health) and not (rounds.by_counter or ram.lives)


def can_end(rules: Rules) -> bool:
    """Tell whether anything in the profile shows that a round is over."""
    ram = rules.ram
    return bool(_knocks_out(rules) or ram.timer or ram.rounds_won or ram.lives or rules.match)


class Referee:
    """Follows rounds: call `round_starts` each frame until it is true, then `watch` until the end.

    Health and timer mean nothing in between: they are zero before a fight, and health refills
    before control returns. The game's own win counter rises late, so marks are counted here.
    What does count in between is seen by `watch_between`, which goes before `round_starts`.
    """

    def __init__(self, rules: Rules, reader: Reader) -> None:
        self._rules = rules
        self._ram = rules.ram
        self._rounds = rules.rounds
        self._reader = reader
        self._knocks_out = _knocks_out(rules)
        # A timer tells of a time-out long before a counter does.
        counted = self._ram.lives or self._rounds.by_counter or not self._ram.timer
        self._counter = (self._ram.lives or self._ram.rounds_won) if counted else None
        self._timer = self._read_timer()
        self._counts = (0, 0)
        # A state may have been saved in mid-round. Later, a timer that falls without having
        # rested at its start belongs to a bonus stage.
        self._expecting = self._first = True
        self._last_end = RoundEnd(None, "")
        self._waited = 0
        self._partners = self._read_partners()
        self.health = (0, 0)
        self.marks = [0, 0]
        self._played = 0
        self.full_health = rules.bar
        self.match_over = False
        self.match_winner: int | None = None

    def _read_timer(self) -> float:
        return self._ram.timer.read(self._reader) if self._ram.timer else float("inf")

    def _read_partners(self) -> list[list[int]]:
        sides = self._ram.partner_health
        return [[max(one.read(self._reader), 0) for one in side] for side in sides if any(sides)]

    def _is_called(self) -> bool:
        """Tell whether the game itself says that the match is over."""
        return bool(self._rules.match and self._rules.match.is_over(self._reader))

    def round_starts(self) -> bool:
        rounds, before = self._rounds, self._timer
        self._timer = self._read_timer()
        health = self._rules.health(self._reader)
        if rounds.timer_start and (self._first or self.match_over or not self._ram.lives):
            self._expecting |= before == rounds.timer_start
            live = self._expecting and self._timer < before
        else:
            live = self._first or self._is_back(health)
        down = (self._knocks_out or self._ram.health) and min(health) <= rounds.knocked_out
        if down or not live or self._timer <= rounds.time_out:
            return False
        if self._is_called() or (rounds.live and not rounds.live.holds(self._reader)):
            return False
        if self._ram.lives and not (self._first or self.match_over):
            # What the survivor has lost meanwhile is counted on the next frame.
            health = (max(health[0], self.health[0]), max(health[1], self.health[1]))
        if self._first and self._ram.health and not rounds.full_health:
            self.full_health = max(*health, 1)
        if self._first and self._ram.rounds_won:
            self.marks = [n * (n < rounds.to_win) for n in self._ram.rounds_won.read(self._reader)]
            self._played = sum(self.marks)
        elif self.match_over:
            self.marks = [0, 0]
            self._played = 0
            self.match_over = False
        self._counts = self._counter.read(self._reader) if self._counter else (0, 0)
        self._partners = self._read_partners()
        self.health = health
        self._expecting = False
        self._first = False
        return True

    def _is_back(self, health: tuple[int, int]) -> bool:
        """Tell whether the loser of the last round is ready for another."""
        is_stock = self._ram.lives and not (self._ram.health or self.match_over)
        may_be_called = min(self._counts) <= self._rounds.last_life and self._waited < _CALL_FRAMES
        if is_stock and not may_be_called:
            return True  # Play goes on while a stock is replaced.
        winner = self._last_end.winner
        losers = (0, 1) if winner is None else (1 - winner,)
        return all(health[p] > self.health[p] or health[p] >= self.full_health for p in losers)

    def watch(self, stopped: bool = False) -> Seen:
        """Follow a frame of a round. A game that has `stopped` is decided as by a time-out."""
        self._timer = self._read_timer()
        return self._judge(self._scorers(), stopped or self._timer <= self._rounds.time_out)

    def watch_between(self) -> Seen:
        """Follow a frame between rounds: another life or pin may be lost, or the match called."""
        if self._first or self.match_over:
            return (0, 0), None
        self._waited += 1
        lives, time_out = self._ram.lives, self._rounds.time_out
        scorers = self._scorers() if lives or self._rounds.by_counter else []
        # One clock runs through all the lives. It has run out if it fell there by one last tick.
        timed_out = bool(lives) and self._timer == time_out + 1 > self._read_timer()
        if scorers and lives:
            return self._judge(scorers, timed_out)
        if scorers:
            end = RoundEnd(scorers[0] if len(scorers) == 1 else None, "time-out")
        elif self._is_called():
            assert self._rules.match
            winner = self._rules.match.winner(self._reader)
            is_last_life = lives and winner != self._last_end.winner
            end = RoundEnd(winner, "knock-out") if is_last_life else self._late_end()
        elif timed_out:
            end = RoundEnd(self._leader(), "time-out")
        else:
            return (0, 0), None
        self._note(end, timed_out)
        return (0, 0), end

    def _late_end(self) -> RoundEnd:
        return replace(self._last_end, is_new=False)

    def _leader(self) -> int | None:
        lives = self._counts if self._ram.lives else (0, 0)
        return _ahead(*zip(lives, self.health, strict=True))

    def _judge(self, scorers: list[int], timed_out: bool) -> Seen:
        is_called = self._is_called()
        lost = self._losses()
        now, out = self.health, self._rounds.knocked_out
        if self._knocks_out and min(now) <= out:
            end = RoundEnd(_ahead(max(now[0], out), max(now[1], out)), "knock-out")
        elif scorers:
            finish = "knock-out" if self._ram.lives or min(now) <= out else "time-out"
            end = RoundEnd(scorers[0] if len(scorers) == 1 else None, finish)
        elif is_called and self._rules.match:
            finish = "time-out" if timed_out else "knock-out"
            end = RoundEnd(self._rules.match.winner(self._reader), finish)
        elif timed_out and not self._rounds.by_counter:
            end = RoundEnd(self._leader(), "time-out")
        else:
            return lost, None
        self._note(end, timed_out)
        return lost, end

    def _losses(self) -> tuple[int, int]:
        """Read the health, and return what each side has lost since it was last read."""
        before = self.health
        now = self.health = self._rules.health(self._reader)
        if now == before and not self._partners:
            return 0, 0
        least = 0 if self._knocks_out or self._ram.health else min(now)
        lost = [max(0, before[p] - max(now[p], least)) for p in (0, 1)]
        partners = self._read_partners()
        for player, bars in enumerate(zip(self._partners, partners, strict=True)):
            lost[player] += sum(max(0, old - new) for old, new in zip(*bars, strict=True))
        self._partners = partners
        return lost[0], lost[1]

    def _scorers(self) -> list[int]:
        """Return the players to whom the game's own count has just given a round."""
        if not self._counter:
            return []
        before = self._counts
        now = self._counter.read(self._reader)
        self._counts = now
        if self._ram.lives:
            return [1 - p for p in (0, 1) if now[p] < before[p]]
        return [p for p in (0, 1) if now[p] > max(before[p], self.marks[p])]

    def _note(self, end: RoundEnd, timed_out: bool) -> None:
        rounds = self._rounds
        self._last_end = end
        self._waited = 0
        self._played += end.is_new
        if end.winner is not None:
            self.marks[end.winner] += end.is_new
        if match := self._rules.match:
            self.match_over = match.is_over(self._reader)
            self.match_winner = match.winner(self._reader)
        elif self._ram.lives:
            self.match_over = timed_out or min(self._counts) <= rounds.last_life
            self.match_winner = end.winner if timed_out else _ahead(*self._counts)
        else:
            self.match_over = max(self.marks) >= rounds.to_win or self._played >= rounds.most
            self.match_winner = _ahead(*self.marks)
