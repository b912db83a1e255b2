"""Following rounds and matches from RAM."""

from dataclasses import dataclass

from retrorig.config.rules import Reader, Rules


@dataclass(frozen=True)
class RoundEnd:
    winner: int | None
    """Player 0 or 1; None for a draw."""
    finish: str
    """knock-out or time-out."""


def _ahead(scores: tuple[int, int] | list[int]) -> int | None:
    return None if scores[0] == scores[1] else int(scores[1] > scores[0])


class Referee:
    """Call `round_starts` after each frame until it is true, then `watch` until a round ends.

    Health and timer mean nothing in between: they are zero before a fight, and health refills
    before control returns. The game's own win counter rises late, so marks are counted here.
    """

    def __init__(self, rules: Rules, reader: Reader) -> None:
        self._ram, self._rounds, self._reader = rules.ram, rules.rounds, reader
        self._timer = self._ram.timer.read(reader)
        # A state may have been saved in mid-round. Later, a timer that falls without having
        # rested at its start belongs to a bonus stage.
        self._expecting = self._first = True
        self.health = (0, 0)
        self.marks = [0, 0]
        self._played = 0

    def round_starts(self) -> bool:
        rounds, before = self._rounds, self._timer
        self._timer = self._ram.timer.read(self._reader)
        self._expecting |= before == rounds.timer_start
        if not (self._expecting and rounds.time_out < self._timer < before):
            return False
        health = self._ram.health.read(self._reader)
        if min(health) <= rounds.knocked_out:
            return False
        if self._first and self._ram.rounds_won:
            self.marks = [n * (n < rounds.to_win) for n in self._ram.rounds_won.read(self._reader)]
            self._played = sum(self.marks)
        elif self.match_over:
            self.marks, self._played = [0, 0], 0
        self.health, self._expecting, self._first = health, False, False
        return True

    def watch(self) -> tuple[tuple[int, int], RoundEnd | None]:
        """The health that each player lost on this frame, and the round's end if it has come."""
        before, now = self.health, self._ram.health.read(self._reader)
        self.health, self._timer = now, self._ram.timer.read(self._reader)
        if now == before and self._timer > self._rounds.time_out:
            return (0, 0), None
        lost = (max(0, before[0] - max(now[0], 0)), max(0, before[1] - max(now[1], 0)))
        out = self._rounds.knocked_out
        if min(now) <= out:
            end = RoundEnd(_ahead((max(now[0], out), max(now[1], out))), "knock-out")
        elif self._timer <= self._rounds.time_out:
            end = RoundEnd(_ahead(now), "time-out")
        else:
            return lost, None
        self._played += 1
        if end.winner is not None:
            self.marks[end.winner] += 1
        return lost, end

    @property
    def match_over(self) -> bool:
        return max(self.marks) >= self._rounds.to_win or self._played >= self._rounds.most

    @property
    def match_winner(self) -> int | None:
        return _ahead(self.marks)
