"""What one player does in an episode: its moves and what came of each, and its distance."""

from collections import Counter, defaultdict
from typing import Any

from retrorig.config.rules import Reader, Rules

BAND_PIXELS = 32
_COLUMNS = ("used", "landed", "dealt", "taken")


class Habits:
    """Counts moves. Damage dealt goes to the latest attack, and damage taken to the latest move."""

    def __init__(self, rules: Rules, reader: Reader, player: int) -> None:
        self._ram = rules.ram
        self._reader = reader
        self._player = player
        busy = (rules.statuses.get(name) for name in ("attacking", "special"))
        self._attacking = {status for status in busy if status is not None}
        self._moves = defaultdict[str, Counter[str]](Counter)
        self._bands = Counter[int]()
        self._latest = self._pressed = self._out = self._shot = ""
        self._status: int | None = None
        self._flying = False
        self._landed = set[str]()

    def note_move(self, name: str, attacks: bool) -> None:
        """Count a move whose inputs begin on this frame."""
        self._moves[name]["used"] += 1
        self._latest = name
        if attacks:
            self._pressed = name
            if self._status not in self._attacking:
                self._come_out()

    def _come_out(self) -> None:
        self._out = self._pressed
        self._landed.discard(self._out)

    def note_frame(self, lost: tuple[int, int]) -> None:
        ram, read, player = self._ram, self._reader, self._player
        before = self._status
        self._status = ram.status.read(read)[player] if ram.status else None
        if self._status != before and self._status in self._attacking:
            self._come_out()
        flew = self._flying
        self._flying = bool(ram.projectile and ram.projectile.read(read)[player])
        if self._flying and not flew:
            self._shot = self._out
        if dealt := lost[1 - player]:
            name = (self._shot if flew and not self._flying else self._out) or self._latest
            self._moves[name].update(
                dealt=dealt, landed=int(bool(name) and name not in self._landed)
            )
            self._landed.add(name)
        if lost[player]:
            self._moves[self._latest]["taken"] += lost[player]
        if ram.x:
            one, two = ram.x.read(read)
            self._bands[abs(one - two) // BAND_PIXELS * BAND_PIXELS] += 1

    def result(self) -> dict[str, Any]:
        moves = {name: {c: row[c] for c in _COLUMNS} for name, row in self._moves.items() if name}
        return {"moves": moves, "frames_by_distance": sorted(self._bands.items())}
