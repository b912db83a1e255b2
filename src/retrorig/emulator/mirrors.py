"""Finding the blocks of RAM that are only other addresses for part of another block."""

from typing import Any


def mirrored_blocks(memory: Any) -> set[int]:
    """Return the first addresses of the mirrors, such as the SNES's first 8 KB at address 0.

    A core does not say which blocks share their bytes, so each is written to and put back. Of two
    that share, the longer or else the higher one is the original, as in stable-retro's own games.
    """
    before = memory.blocks
    ranked = sorted(before, key=lambda at: (len(before[at]), at))
    mirrors = set()
    for rank, at in enumerate(ranked[:-1]):
        byte = memory.extract(at, "|u1")
        memory.assign(at, "|u1", byte ^ 1)
        after = memory.blocks
        memory.assign(at, "|u1", byte)
        if any(after[other] != before[other] for other in ranked[rank + 1 :]):
            mirrors.add(at)
    return mirrors
