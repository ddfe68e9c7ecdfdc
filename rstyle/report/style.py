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
