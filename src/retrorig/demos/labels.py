"""From the buttons that somebody pressed to the nearest of a run's actions."""

from collections.abc import Sequence
from itertools import groupby

from retrorig.games.consoles import PAD_BITS

_CHARGE_FRAMES = 10  # A part of a macro that lasts longer has to be held, and not only passed.
_SLACK_FRAMES = 4  # For each part: a person is slower than a macro.


class Labeller:
    def __init__(self, pads: Sequence[int], step_frames: int) -> None:
        """Label one player's `pads`, which are given frame by frame."""
        self._pads = pads
        self._step_frames = step_frames
        self._told_until = 0

    def label(self, frame: int, actions: Sequence[Sequence[int]], lasting: int) -> tuple[int, bool]:
        """Return the action for the step that starts at this frame, and whether it fits exactly."""
        parts = [[(pad, len(list(same))) for pad, same in groupby(action)] for action in actions]
        if frame >= self._told_until:
            for number in sorted(range(len(parts)), key=lambda n: -len(parts[n])):
                if parts[number][1:] and (end := self._end_of(parts[number], frame)):
                    self._told_until = end
                    return number, True
        # While a macro plays, a decision only says what follows it.
        wanted = self._pressed(max(frame, self._told_until), lasting)

        def distance(number: int) -> tuple[int, int]:
            wrong = actions[number][0] ^ wanted
            missed = (
                wrong.bit_count() + 2 * (wrong & ~lasting).bit_count()
            )  # An attack weighs most.
            return missed + PAD_BITS * (len(parts[number]) - 1), len(actions[number])

        nearest = min(range(len(actions)), key=distance)
        return nearest, not distance(nearest)[0]

    def _pressed(self, frame: int, lasting: int) -> int:
        """Return what went down in the step, however briefly, or stayed down for most of it."""
        pads = self._pads[frame : frame + self._step_frames]
        before = self._pads[frame - 1 : frame]
        new = 0
        for earlier, pad in zip([*before, *pads], pads, strict=False):
            new |= pad & ~earlier
        bits = (1 << bit for bit in range(max(pads, default=0).bit_length()))
        held = sum(bit for bit in bits if 2 * sum(bool(pad & bit) for pad in pads) > len(pads))
        return new | held & lasting

    def _end_of(self, parts: list[tuple[int, int]], frame: int) -> int | None:
        """Return the frame by which these inputs were all made, if they start in this step."""
        pads, at, reach = self._pads, frame, self._step_frames
        for pad, length in parts:
            if pad not in (window := pads[at : at + reach]):
                return None
            start = at = at + window.index(pad)
            while (
                at < min(len(pads), start + length + self._step_frames + _SLACK_FRAMES)
                and pads[at] == pad
            ):
                at += 1
            if length > _CHARGE_FRAMES and at - start < 0.8 * length:
                return None
            reach = _SLACK_FRAMES
        return at
