"""The forest plot: estimates and intervals, one row each."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rstyle.arrays import Floats, Mask, Positions
from rstyle.errors import ArgumentError
from rstyle.report.style import (
    BLUE,
    DARK_GREY,
    GREY,
    LIGHT_GREY,
    PLAIN_TEXT,
    RASTER_POINTS,
    panels,
    spread_apart,
)
from rstyle.report.summary import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_INCHES, _LABEL_INCHES, _MARGIN_INCHES = 0.24, 0.16, 1.0
_MAX_LABELS, _MAX_LABELS_IF_ALL = 30, 200
_LARGEST_EXPONENT = 200.0  # A separated fit's ratios would overflow the axis.


@dataclass(frozen=True, slots=True)
class Effects:
    """What a forest plot shows. `p_name` heads the p-values beside the rows, or hides them.

    Estimates without intervals have NaN for `low` and `high`, and say so with `has_intervals`.
    """

    names: Sequence[str]
    estimate: Floats
    low: Floats
    high: Floats
    p_value: Floats
    row_name: str = "Coefficient"
    p_name: str = "p-value"
    has_intervals: bool = True


def forest(
    effects: Effects, threshold: float, show_all: bool, quantity: str, ratios: bool, ax: Any
) -> "Axes":
    """Colour and label the rows with p under `threshold`, or that many largest if it is whole.

    With `ratios`, exponentials are drawn on a log axis.
    """
    size = len(effects.estimate)
    marked, priority = _marked(effects, threshold)
    wanted = priority if show_all else priority[marked[priority]]
    rows_high = max(
        min(size, 20), min(len(wanted), _MAX_LABELS_IF_ALL if show_all else _MAX_LABELS)
    )
    inches = max(_ROW_INCHES * min(rows_high, 20), _LABEL_INCHES * 1.1 * rows_high, 1.0)
    axes = panels(ax, size=(6.0, inches + _MARGIN_INCHES))[0]
    if ax is not None:
        inches = axes.bbox.height / axes.figure.dpi

    points = np.array([effects.estimate, effects.low, effects.high])
    if ratios:
        points = np.exp(points.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        _use_ratio_axis(axes, points)
    axes.axvline(float(ratios), color=DARK_GREY, linewidth=0.8, linestyle="--", zorder=2.5)
    crowding = max(size * _LABEL_INCHES / inches, 1)
    _draw(axes, points, np.flatnonzero(~marked), GREY if size < 200 else LIGHT_GREY, crowding)
    _draw(axes, points, np.flatnonzero(marked), BLUE, max(marked.sum() * _LABEL_INCHES / inches, 1))
    margin = max(0.6, 0.6 * crowding)
    axes.set_ylim(max(size, 1) - 1 + margin, -margin)

    labelled = np.sort(wanted[: max(int(inches / _LABEL_INCHES), 1)])
    _label(axes, effects, labelled, marked, crowding if crowding > 1 else 0)
    axes.set_xlabel(quantity + " (95% interval)" * effects.has_intervals, **PLAIN_TEXT)
    shown = f" ({len(labelled)} of {size:,} named)" if len(labelled) < size else ""
    axes.set_ylabel(effects.row_name + shown)
    return axes


def _marked(effects: Effects, threshold: float) -> tuple[Mask, Positions]:
    """Return the rows to colour, and all rows in the order of their claim to a label."""
    if not isinstance(threshold, Real) or not threshold >= 0:
        raise ArgumentError(f"threshold must be a p-value or a count, not {threshold!r}.")
    if not isinstance(threshold, Integral) and threshold <= 1:
        return effects.p_value < threshold, np.argsort(effects.p_value, kind="stable")
    priority = np.argsort(-abs(effects.estimate), kind="stable")
    marked = np.zeros(len(priority), dtype=bool)
    marked[priority[: int(min(threshold, len(priority)))]] = True
    return marked & (abs(effects.estimate) > 0), priority


def _draw(axes: "Axes", points: Floats, rows: Positions, colour: str, crowding: float) -> None:
    estimate, low, high = points[:, rows]
    style: dict[str, Any] = {"color": colour, "rasterized": len(rows) > RASTER_POINTS}
    style["zorder"] = 3 if colour == BLUE else 2
    # One broken line draws far sooner than a line for each row.
    ends = np.column_stack([low, high, np.full(len(rows), np.nan)]).ravel()
    axes.plot(ends, rows.repeat(3), linewidth=max(1.5 / crowding**0.5, 0.3), **style)
    style["color"] = colour if colour == BLUE else GREY
    size = max(5.5 / crowding**0.4, 1.2)
    axes.plot(estimate, rows, "o", markersize=size, markeredgewidth=0, **style)


def _label(axes: "Axes", effects: Effects, rows: Positions, marked: Mask, gap: float) -> None:
    """Name rows on the left and give their p-values on the right, at least `gap` rows apart."""
    places = spread_apart(rows.astype(float), gap, len(effects.estimate) - 1)
    names = [shorten(str(effects.names[row]), 40) for row in rows]
    axes.set_yticks(places, names, fontsize=9, **PLAIN_TEXT)
    axes.tick_params(axis="y", length=0, pad=14 if gap else 4)
    beside = axes.get_yaxis_transform()
    for row, place, name in zip(rows, places, axes.get_yticklabels(), strict=True):
        colour, p = "black" if marked[row] else "#666666", effects.p_value[row]
        name.set_color(colour)
        text = (
            "" if np.isnan(p) else "<1e-16" if p < 1e-16 else f"{p:.1e}" if p < 1e-3 else f"{p:.3f}"
        )
        if effects.p_name:
            axes.text(1.02, place, text, transform=beside, va="center", fontsize=9, color=colour)
        if gap:
            leader = [-0.035, 0], [place, row]
            axes.plot(*leader, transform=beside, color=GREY, linewidth=0.6, clip_on=False)
    if len(rows):
        axes.text(1.02, 1.01, effects.p_name, transform=axes.transAxes, fontsize=9, va="bottom")


def _use_ratio_axis(axes: "Axes", points: Floats) -> None:
    from matplotlib import ticker

    axes.set_xscale("log")
    finite = np.append(points[np.isfinite(points)], 1)
    decades = np.log10(finite.max()) - np.log10(finite.min())
    if decades < 0.7:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif decades < 1.4:
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    elif decades < 3:
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
