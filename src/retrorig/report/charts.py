"""Charts as SVG. They hold no text of the user's: the page sets the legends.

Matplotlib is imported on use, since a run would wait half a second for it before its first step.
"""

import base64
import colorsys
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 300


@dataclass(frozen=True)
class Line:
    colour: str
    steps: Sequence[float]
    values: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None


def colours(count: int) -> list[str]:
    """Ten that are easy to tell apart; for more, a rainbow in order."""
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    if count <= 10:
        return [to_hex(colormaps["tab10"](index)) for index in range(count)]
    return [to_hex(colorsys.hsv_to_rgb(0.8 * index / count, 0.8, 0.8)) for index in range(count)]


def binned(colour: str, steps: Sequence[float], values: Sequence[float], points: int) -> Line:
    """The means of equal runs of neighbours."""
    parts = max(1, min(points, len(steps)))
    points_by_run = np.array_split(np.array([steps, values], float), parts, axis=1)
    return Line(colour, *np.transpose([run.mean(axis=1) for run in points_by_run]).tolist())


def merged(lines: Sequence[Line]) -> Line:
    """Their mean, in a band from the lowest to the highest, over the span that all of them have."""
    first, *others = lines
    if not others:
        return first
    start, end = max(line.steps[0] for line in lines), min(line.steps[-1] for line in lines)
    steps = np.linspace(min(start, end), end, min(_MOST_POINTS, len(first.steps)))
    values = np.array([np.interp(steps, line.steps, line.values) for line in lines])
    return Line(first.colour, steps.tolist(), values.mean(0), (values.min(0), values.max(0)))


def _chart(draw: Callable[["Axes"], None], unit: str = "step") -> str:
    """A data URL. The figure is as narrow as a phone, so that its text stays legible on one."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, MaxNLocator

    figure = Figure(figsize=(4.2, 2.5))
    figure.subplots_adjust(left=0.15, right=0.96, bottom=0.18, top=0.96)
    axes = figure.add_subplot(xlabel=unit)
    axes.spines[["top", "right"]].set_visible(False)
    draw(axes)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=unit == "step"))
    if unit == "step":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def line_chart(lines: Sequence[Line], shares: bool = False, unit: str = "step") -> str | None:
    """None if there is nothing to draw."""
    lines = [line for line in lines if line.steps]

    def draw(axes: "Axes") -> None:
        from matplotlib.ticker import PercentFormatter

        for line in lines:
            thinned = binned(line.colour, line.steps, line.values, _MOST_POINTS)
            marker = "." if len(line.steps) < 12 else ""
            axes.plot(thinned.steps, thinned.values, marker=marker, color=line.colour, lw=1.4)
            if line.band:
                axes.fill_between(line.steps, *line.band, color=line.colour, alpha=0.2, lw=0)
        axes.grid(alpha=0.25)
        if shares:
            axes.set_ylim(-0.03, 1.03)
            axes.yaxis.set_major_formatter(PercentFormatter(1))

    return _chart(draw, unit) if lines else None


def rating_chart(
    lines: Sequence[tuple[Line, Sequence[float]]], anchors: Mapping[str, float]
) -> str:
    """Each line has its margins. The anchors' names are ours, so they may be drawn."""

    def draw(axes: "Axes") -> None:
        for line, margins in lines:
            axes.errorbar(line.steps, line.values, margins, fmt=".-", color=line.colour, lw=1.2)
        for rating in anchors.values():
            axes.axhline(rating, color="grey", lw=0.6, ls="--", zorder=0)
        low, high = axes.get_ylim()
        labelled = -np.inf
        edge = axes.get_yaxis_transform()
        label = partial(axes.text, color="grey", size=7, transform=edge, ha="right", va="bottom")
        for name, rating in sorted(anchors.items(), key=lambda item: item[1]):
            if rating - labelled > (high - low) / 16:
                label(0.99, rating, name)
                labelled = rating

    return _chart(draw)


def timeline(episodes: Sequence[tuple[int, int, int]], palette: Sequence[str], workers: int) -> str:
    """A strip per worker. An episode is its last step, its worker and its colour."""
    last = max(step for step, _, _ in episodes)
    columns = 600
    cells = np.full((workers, columns), np.nan)
    reached = [0] * workers
    for step, worker, colour in episodes:
        end = round(columns * step / last)
        cells[worker, reached[worker] : end] = colour
        reached[worker] = end

    def draw(axes: "Axes") -> None:
        from matplotlib.colors import ListedColormap
        from matplotlib.ticker import MaxNLocator

        axes.imshow(
            cells,
            cmap=ListedColormap(list(palette)),
            vmin=-0.5,
            vmax=len(palette) - 0.5,
            extent=(0, last, workers - 0.5, -0.5),
            aspect="auto",
            interpolation="nearest",
        )
        axes.hlines(np.arange(0.5, workers - 1), 0, last, "white", lw=min(2, 16 / workers))
        axes.set_ylabel("worker")
        axes.yaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))

    return _chart(draw)
