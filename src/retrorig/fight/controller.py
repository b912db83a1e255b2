"""One player's input queue: decisions go in on a fixed tick, and a pad comes out every frame."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache

from retrorig.config.rules import Reader, Rules
from retrorig.fight.moves import AWAY, DOWN, FIRST_ATTACK, LEFT, RIGHT, STICK, TOWARDS, UP, Macro
from retrorig.games.consoles import Console

_MENU_BUTTONS = {"START", "PAUSE", "RUN", "SELECT", "MODE", "RESET"}


def menu_buttons(rules: Rules, console: Console) -> int:
    """Return the mask of the buttons that pause or restart a game, and are none of its moves."""
    names = _MENU_BUTTONS.intersection(console.buttons).difference(rules.buttons.values())
    return sum(map(console.mask, names))


def attack_buttons(rules: Rules, reader: Reader, player: int) -> list[str] | None:
    """Return the button that a player has set for each attack, or None if that is unclear."""
    table = rules.button_table
    if table is None or player >= len(table.addresses):
        return list(rules.buttons.values())
    names = {code: name for name, code in table.codes.items()}
    codes = [reader(table.addresses[player] + index, "|u1") for index in range(len(rules.buttons))]
    distinct = len(set(codes)) == len(codes)
    return [names[code] for code in codes] if distinct and set(codes) <= set(names) else None


class Controller:
    """Plays each macro to its end, and then the latest of the decisions that were made meanwhile.

    The `lasting` inputs stay as a macro leaves them, and those in `always` join every decision.
    """

    def __init__(
        self,
        macros: Sequence[Macro],
        buttons: Sequence[str],
        mask: Callable[[str], int],
        lasting: int = STICK,
        always: int = 0,
    ) -> None:
        self._macros = [tuple(inputs | always for inputs in macro) for macro in macros]
        self._lasting = lasting | always
        self._always = always
        left, right = mask("LEFT"), mask("RIGHT")
        shared = {UP: mask("UP"), DOWN: mask("DOWN"), LEFT: left, RIGHT: right}
        shared |= {FIRST_ATTACK << index: mask(button) for index, button in enumerate(buttons)}
        self._pads = {
            True: shared | {TOWARDS: right, AWAY: left},
            False: shared | {TOWARDS: left, AWAY: right},
        }
        self._pad = cache(self._translate)
        self._queue: deque[int] = deque()
        self._waiting: int | None = None
        self._held = 0
        self.began: int | None = None
        """The action whose inputs began on this frame."""
        self.latest: int | None = None
        """The action whose inputs began last."""
        self._by_hand: int | None = None

    @property
    def busy_frames(self) -> int:
        return len(self._queue)

    def choose(self, action: int) -> None:
        self._waiting = action
        self._by_hand = None

    def hold(self, pad: int) -> None:
        """Hold the console's own buttons, in place of any macro."""
        self._queue.clear()
        self._waiting = self.latest = None
        self._held = 0
        self._by_hand = pad | self._pad(self._always, True)

    def next_pad(self, faces_right: bool) -> int:
        """Return the console's buttons for the coming frame."""
        self.began = None
        if self._by_hand is not None:
            return self._by_hand
        kept = self._held & self._lasting
        if self._waiting is not None and not self._queue:
            macro = self._macros[self._waiting]
            if macro[0] & (self._held ^ kept):
                self._queue.append(kept)  # A game sees a press only after a release.
            self._queue.extend(macro)
            self.began = self.latest = self._waiting
            self._waiting = None
        held = self._held = self._queue.popleft() if self._queue else kept
        return self._pad(held, faces_right)

    def pads_of(self, faces_right: bool) -> tuple[list[list[int]], int]:
        """Return each macro in the console's buttons, and the mask of those that stay down."""
        macros = [[self._pad(held, faces_right) for held in macro] for macro in self._macros]
        return macros, self._pad(self._lasting, faces_right)

    def _translate(self, held: int, faces_right: bool) -> int:
        return sum({mask for bit, mask in self._pads[faces_right].items() if held & bit})
