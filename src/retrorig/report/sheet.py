"""Laying previews out as one picture."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from retrorig.report.preview import Pair, caption

_HEIGHT, _LABEL, _GAP = 400, 26, 12
_MOST_PLANES = 4


def _scaled(picture: np.ndarray) -> Image.Image:
    """Pixels stay square and sharp, as the network has them."""
    width = max(1, round(picture.shape[1] * _HEIGHT / picture.shape[0]))
    return Image.fromarray(picture).resize((width, _HEIGHT), Image.Resampling.NEAREST)


def _pictures(pair: Pair) -> list[np.ndarray]:
    found = [pair.screen]
    for part in (part for part in pair.seen.values() if part.ndim == 3):
        if part.dtype != np.uint8:
            part = ((part - part.min()) * 255 / (np.ptp(part) or 1)).astype(np.uint8)
        found += [part.transpose(1, 2, 0)] if len(part) == 3 else list(part[-_MOST_PLANES:])
    return found


def sheet(pairs: Sequence[Pair]) -> bytes:
    """A PNG with a row for each."""
    rows = [[_scaled(picture) for picture in _pictures(pair)] for pair in pairs]
    width = max(max(sum(one.width + _GAP for one in row), row[0].width + _HEIGHT) for row in rows)
    page = Image.new("RGB", (width + _GAP, len(rows) * (_HEIGHT + _LABEL) + _GAP), "white")
    draw = ImageDraw.Draw(page)
    font = ImageFont.load_default(15)
    for index, (pair, row) in enumerate(zip(pairs, rows, strict=True)):
        left = _GAP
        top = index * (_HEIGHT + _LABEL)
        draw.text((left, top + 5), " ".join(pair.state.split())[:50], "black", font)
        draw.text((row[0].width + 2 * _GAP, top + 5), caption(pair.seen), "black", font)
        for picture in row:
            page.paste(picture, (left, top + _LABEL))
            left += picture.width + _GAP
    page.save(data := BytesIO(), "PNG")
    return data.getvalue()
