"""A picture of a search in RAM: the screen at each moment, and the candidates over time."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

_COLUMNS = 4


def ram_picture(
    moments: Sequence[object],
    screens: Sequence[np.ndarray],
    labels: Sequence[str],
    series: Sequence[Sequence[int]],
    by_frame: bool,
) -> bytes:
    """A PNG. `series` has a row for each frame, or else for each moment."""
    rows = -(-len(screens) // _COLUMNS)
    heights = [3.0] * rows + [1.2] * len(labels)
    figure = Figure(figsize=(12, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(heights), _COLUMNS, height_ratios=heights)
    for index, (moment, screen) in enumerate(zip(moments, screens, strict=True)):
        axes = figure.add_subplot(grid[divmod(index, _COLUMNS)])
        axes.imshow(screen, interpolation="nearest", aspect="auto")
        title = f"frame {moment}" if by_frame else f"{index + 1}: {Path(str(moment)).name:.30}"
        axes.set_title(title, parse_math=False)
        axes.set_axis_off()
    for index, (label, values) in enumerate(zip(labels, np.transpose(series), strict=True)):
        axes = figure.add_subplot(grid[rows + index, :])
        axes.plot(np.arange(len(values)) + 1, values, "-" if by_frame else "o-")
        axes.set_title(f"{index + 1}: {label}", loc="left")
    figure.savefig(data := BytesIO(), format="png", dpi=90)
    return data.getvalue()
