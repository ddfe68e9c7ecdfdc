"""What all plots share. Nothing here changes matplotlib's global settings."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rstyle.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From Okabe and Ito's palette for colour-blind readers.
BLUE, VERMILION = "#0072B2", "#D55E00"
DISTINCT = (BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY, LIGHT_GREY, DARK_GREY = "#8C8C8C", "#C8C8C8", "#404040"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps a name with $ or \\ in it from being read as TeX."""

_MAX_LEGEND, _MOST_ABREAST = 12, 3
RASTER_POINTS = 2000  # Beyond this a layer is rasterized, which keeps a PDF small.


def panels(ax: Any, count: int = 1, size: tuple[float, float] = (4.2, 4.0)) -> list["Axes"]:
    """Return the caller's axes, or else `count` new ones side by side, each `size` inches."""
    if ax is not None:
        return list(np.ravel(ax))
    from matplotlib import pyplot

    rows = math.ceil(count / _MOST_ABREAST)
    columns = math.ceil(count / rows)
    figure = pyplot.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return axes


def ordered_colours(count: int) -> list[Any]:
    """Return colours for groups that have an order, which also read in grey."""
    if count <= 2:
        return [BLUE, VERMILION][:count]
    from matplotlib import colormaps

    return list(colormaps["viridis"](np.linspace(0, 0.75, count)))


def legend(ax: "Axes", place: Any, title: str | None = None) -> None:
    """Add a legend whose text is never read as TeX, unless it would be too long to read."""
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    if 0 < len(lines) <= _MAX_LEGEND:
        box = ax.legend(
            handles=lines, labels=[" "] * len(lines), loc=place, frameon=False, fontsize=9
        )
        box.set_title(title or "")
        box.get_title().set(fontsize=9, **PLAIN_TEXT)
        for text, line in zip(box.get_texts(), lines, strict=True):
            text.set(text=line.get_label(), **PLAIN_TEXT)


def spread_apart(places: Floats, gap: float, last: float) -> Floats:
    """Move sorted places apart, staying near where they were and between 0 and `last`."""
    steps = gap * np.arange(len(places))
    slack = places - steps
    middle = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return middle.clip(0, max(last - steps.max(initial=0), 0)) + steps
