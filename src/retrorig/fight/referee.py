"""Following rounds and matches from RAM."""

from dataclasses import dataclass
from typing import Any

from retrorig.config.rules import Reader, Rules


@dataclass(frozen=True)
class RoundEnd:
    winner: int | None
    """The winner is player 0 or 1, or None in a draw."""
    finish: str
    """The finish is knock-out or time-out."""


def _ahead(one: Any, two: Any) -> int | None:
    return None if one == two else int(two > one)


def _knocks_out(rules: Rules) -> bool:
    ram, rounds = rules.ram, rules.rounds
    return bool(ram.health or rounds.full_health) and not (rounds.by_counter or ram.lives)


def can_end(rules: Rules) -> bool:
    """Tell whether anything in the profile shows that a round is over."""
    return bool(_knocks_out(rules) or rules.ram.timer or rules.ram.rounds_won or rules.ram.lives)


class Referee:
    """Follows rounds: call `round_starts` each frame until it is true, then `watch` until the end.

    Health and timer mean nothing in between: they are zero before a fight, and health refills
    before control returns. The game's own win counter rises late, so marks are counted here.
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
        self._loser: int | None = None
        self.health = (0, 0)
        self.marks = [0, 0]
        self._played = 0
        self.full_health = rules.bar
        self.match_over = False
        self.match_winner: int | None = None

    def _read_timer(self) -> float:
        return self._ram.timer.read(self._reader) if self._ram.timer else float("inf")

    def round_starts(self) -> bool:
        rounds, before = self._rounds, self._timer
        self._timer, health = self._read_timer(), self._rules.health(self._reader)
        if rounds.timer_start and (self._first or self.match_over or not self._ram.lives):
            self._expecting |= before == rounds.timer_start
            live = self._expecting and self._timer < before
        else:
            live = self._first or self._refilled(health)
        down = (self._knocks_out or self._ram.health) and min(health) <= rounds.knocked_out
        if down or not live or self._timer <= rounds.time_out:
            return False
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
        self.health = health
        self._expecting = False
        self._first = False
        return True

    def _refilled(self, health: tuple[int, int]) -> bool:
        losers = (0, 1) if self._loser is None else (self._loser,)
        return all(health[p] > self.health[p] or health[p] >= self.full_health for p in losers)

    def watch(self, stopped: bool = False) -> tuple[tuple[int, int], RoundEnd | None]:
        """Return the health that each player lost on this frame, and the round's end if it came.

        A game that has `stopped` is decided as by a time-out.
        """
        before, now = self.health, self._rules.health(self._reader)
        self.health, self._timer = now, self._read_timer()
        timed_out, scorers = stopped or self._timer <= self._rounds.time_out, self._scorers()
        if now == before and not (timed_out or scorers):
            return (0, 0), None
        least = 0 if self._knocks_out or self._ram.health else min(now)
        lost = (max(0, before[0] - max(now[0], least)), max(0, before[1] - max(now[1], least)))
        out = self._rounds.knocked_out
        if self._knocks_out and min(now) <= out:
            end = RoundEnd(_ahead(max(now[0], out), max(now[1], out)), "knock-out")
        elif scorers:
            finish = "knock-out" if self._ram.lives or min(now) <= out else "time-out"
            end = RoundEnd(scorers[0] if len(scorers) == 1 else None, finish)
        elif timed_out and not self._rounds.by_counter:
            lives = self._counts if self._ram.lives else (0, 0)
            end = RoundEnd(_ahead(*zip(lives, now, strict=True)), "time-out")
        else:
            return lost, None
        self._note(end, timed_out)
        return lost, end

    def _scorers(self) -> list[int]:
        """Return the players to whom the game's own count has just given a round."""
        if not self._counter:
            return []
        before, now = self._counts, self._counter.read(self._reader)
        self._counts = now
        if self._ram.lives:
            return [1 - p for p in (0, 1) if now[p] < before[p]]
        return [p for p in (0, 1) if now[p] > max(before[p], self.marks[p])]

    def _note(self, end: RoundEnd, timed_out: bool) -> None:
        rounds = self._rounds
        self._loser = None if end.winner is None else 1 - end.winner
        self._played += 1
        if end.winner is not None:
            self.marks[end.winner] += 1
        if self._ram.lives:
            self.match_over = timed_out or min(self._counts) <= rounds.last_life
            self.match_winner = end.winner if timed_out else _ahead(*self._counts)
        else:
            self.match_over = max(self.marks) >= rounds.to_win or self._played >= rounds.most
            self.match_winner = _ahead(*self.marks)
