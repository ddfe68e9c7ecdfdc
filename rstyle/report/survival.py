"""Plots of survival curves, and of an index's performance over time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rstyle.arrays import Floats, Mask
from rstyle.report.style import BLUE, GREY, RASTER_POINTS, legend, ordered_colours
from rstyle.report.summary import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_BANDS = 4
_MAX_CENSORING_MARKS = 300


@dataclass(frozen=True, slots=True)
class Curve:
    """A right-continuous step curve with its band. `censored` marks times to tick."""

    name: str
    time: Floats
    surv: Floats
    low: Floats
    high: Floats
    censored: Mask | None = None


def curves(ax: "Axes", shown: list[Curve], p_value: float | None = None) -> None:
    """Draw survival curves, with their bands if they are few, and any log-rank test."""
    for curve, colour in zip(shown, ordered_colours(len(shown)), strict=True):
        name, width = shorten(curve.name, 30), 1.6 if len(shown) <= 12 else 0.6
        ax.step(curve.time, curve.surv, where="post", color=colour, linewidth=width, label=name)
        if len(shown) <= _MAX_BANDS:
            ax.fill_between(
                curve.time,
                curve.low,
                curve.high,
                step="post",
                color=colour,
                alpha=0.15,
                linewidth=0,
                rasterized=len(curve.time) > RASTER_POINTS,
            )
        if curve.censored is not None and curve.censored.sum() <= _MAX_CENSORING_MARKS:
            marks = curve.time[curve.censored], curve.surv[curve.censored]
            ax.plot(*marks, "|", color=colour, markersize=5, markeredgewidth=0.8)
    ax.set(xlabel="Time", ylabel="Probability of no event", ylim=(0, 1.02))
    ax.set_xlim(left=min((curve.time[0] for curve in shown), default=0))
    if len(shown) > 1:
        stays_high = np.nanmin([curve.surv[-1] for curve in shown], initial=1) > 0.3
        test = None
        if p_value is not None:
            test = "Log-rank p < 1e-16" if p_value < 1e-16 else f"Log-rank p = {p_value:.2g}"
        legend(ax, "lower right" if stays_high else "upper right", test)


def at_risk_table(ax: "Axes", groups: list[tuple[Curve, Floats]]) -> None:
    """Write under each tick of the time axis how many of each group are still at risk."""
    left, right = ax.get_xlim()
    ticks = np.array([tick for tick in ax.get_xticks() if left <= tick <= right])

    def write(text: str, time: float, line: int, shift: float = 0, **style: Any) -> None:
        ax.annotate(
            text,
            (time, 0),
            (shift, -48 - 13 * line),
            xycoords=ax.get_xaxis_transform(),
            textcoords="offset points",
            fontsize=9,
            **style,
        )

    write("Number at risk", left, 0, ha="left")
    colours = ordered_colours(len(groups))
    for line, ((curve, at_risk), colour) in enumerate(zip(groups, colours, strict=True), start=1):
        write(curve.name, left, line, -18, ha="right", color=colour)
        for tick, count in zip(
            ticks, np.append(at_risk, 0)[curve.time.searchsorted(ticks)], strict=True
        ):
            write(f"{count:.0f}", tick, line, ha="center")


def concordance_over_time(
    ax: "Axes", time: Floats, values: Floats, smooth: Floats, pooled: float
) -> None:
    """Draw each event time's concordance, with a smooth line."""
    style: dict[str, Any] = {
        "markersize": 3.5,
        "markeredgewidth": 0,
        "rasterized": len(time) > RASTER_POINTS,
    }
    ax.plot(time, values, "o", color=GREY, alpha=min(0.7, 30 / len(time) ** 0.5), **style)
    ax.axhline(0.5, color=GREY, linestyle="--", linewidth=0.9)
    ax.plot(*smooth.T, color=BLUE, linewidth=2)
    ax.set(xlabel="Time", ylabel="AUC at each event time", ylim=(-0.02, 1.02))
    ax.set_title(f"Concordance over time (pooled: {pooled:.3f})")


def error_over_time(ax: "Axes", time: Floats, error: Floats, name: str) -> None:
    """Draw a prediction error as a step curve."""
    ax.step(time, error, where="post", color=BLUE, linewidth=1.6)
    ax.set(xlabel="Time", ylabel=name, title="Prediction error")
    ax.set_ylim(bottom=0)
