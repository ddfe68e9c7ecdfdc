"""What all plots share. Nothing here changes matplotlib's global settings."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From Okabe and Ito's palette for colour-blind readers.
BLUE, VERMILION = "#0072B2", "#D55E00"
GREY, LIGHT_GREY, DARK_GREY = "#8C8C8C", "#C8C8C8", "#404040"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps a name with $ or \\ in it from being read as TeX."""

_MAX_LEGEND = 12
RASTER_POINTS = 2000  # Beyond this a layer is rasterized, which keeps a PDF small.


def panels(ax: Any, count: int = 1, size: tuple[float, float] = (4.2, 4.0)) -> list["Axes"]:
    """Return the caller's axes, or else `count` new ones side by side, each `size` inches."""
    if ax is not None:
        return list(np.ravel(ax))
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(size[0] * count, size[1]), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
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
