"""Inputs written as text: `D, DF, F+HP`, or `DB*50, F+HP` to hold a part for 50 frames."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import or_

from retrorig.errors import InputError, did_you_mean
from retrorig.games.consoles import Console

_PART = re.compile(r"([^*]+)(?:\*\s*([0-9]{1,9}))?")


def parse_parts(text: str, part_frames: int) -> Iterator[tuple[str, int]]:
    """Yield each part's inputs and its frames."""
    for part in filter(None, map(str.strip, re.split(r"[,\n]", re.sub(r"#.*", "", text)))):
        match = _PART.fullmatch(part)
        if not match or not (count := int(match[2] or part_frames)):
            raise InputError(f"{part[:40]!r} should be inputs joined by +, then *FRAMES if any.")
        yield match[1].strip(), count


def parse_inputs(
    text: str, bits: Mapping[str, int], part_frames: int, limit_frames: int
) -> list[int]:
    """Return what is held on each frame. Commas and line ends separate parts; # is a comment."""
    known = {"N": 0, "NOOP": 0} | {name.upper(): value for name, value in bits.items()}
    frames: list[int] = []
    for inputs, count in parse_parts(text, part_frames):
        if len(frames) + count > limit_frames:
            raise InputError(f"The inputs last over {limit_frames:,} frames. Shorten them.")
        names = [name.strip().upper() for name in inputs.split("+")]
        for name in names:
            if name not in known:
                raise InputError(
                    f"{name[:40]!r} is not an input.{did_you_mean(name[:40], known)} "
                    f"The inputs: {', '.join(known)}."
                )
        frames += [reduce(or_, (known[name] for name in names))] * count
    if not frames:
        raise InputError("There are no inputs. Write N for none.")
    return frames


def parse_pads(text: str, console: Console, part_frames: int, limit_frames: int) -> list[int]:
    """Return both pads on each frame, from the console's own buttons. 2:START is on the second."""
    names = (pad + name for pad in ("", "2:") for name in filter(None, console.buttons))
    bits = {name: console.pads(name) for name in names}
    return parse_inputs(text, bits, part_frames, limit_frames)
