"""Shows a mixture: its effects, its joint response, and its exposures' weights."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats
from rstyle.report.forest import Effects, forest
from rstyle.report.style import BLUE, DARK_GREY, GREY, PLAIN_TEXT, VERMILION, panels
from rstyle.report.summary import Table, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS, _BAR_INCHES = 30, 0.24


@dataclass(frozen=True, slots=True)
class AveragedTable(Table):
    """Coefficients averaged over models, whose tiniest values would otherwise set the format."""

    def cells(self) -> tuple[list[list[str]], list[str]]:
        """Print a mean as 0 if it is under a thousandth of the coefficient's size when it is in."""
        mean, sd, pip = (self.frame[name] for name in ("estimate", "std_error", "pip"))
        shown = self.frame.assign(
            estimate=mean.mask(abs(mean) * pip**0.5 < sd / 1000, 0),
            pip=["" if np.isnan(value) else f"{value:.3f}" for value in pip],
        )
        return Table.cells(replace(self, frame=shown))


def effects_beside_pip(effects: Effects, pip: Floats, ax: Any) -> "Axes":
    """Draw a forest plot whose first row is psi. Rows with a `p_value` under 0.5 stand out."""
    axes = forest(effects, 0.5, True, "Posterior mean", False, ax)
    axes.plot([effects.low[0], effects.high[0]], [0, 0], color=VERMILION, linewidth=2, zorder=4)
    axes.plot(effects.estimate[0], 0, "D", color=VERMILION, markersize=6.5, zorder=4)
    bars, rows = axes.inset_axes((1.05, 0, 0.28, 1)), np.arange(1, len(pip) + 1)
    points_per_row = 72 * axes.bbox.height / axes.figure.dpi / (len(pip) + 1)
    colours = np.where(effects.p_value[1:] < 0.5, BLUE, GREY).tolist()
    bars.hlines(rows, 0, pip, colors=colours, linewidth=np.clip(points_per_row / 2, 1, 8))
    bars.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=axes.get_ylim(), yticks=[], xlabel="pip")
    bars.spines[["top", "right"]].set_visible(False)
    return axes


def joint_response(levels: Floats, curve: Floats, across: str, up: str, ax: Any) -> "Axes":
    """Draw a mean and its band. `curve` has three rows: the mean, and the band's ends."""
    axes = panels(ax, size=(5.0, 4.0))[0]
    axes.fill_between(levels, curve[1], curve[2], color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(levels, curve[0], "o-", color=BLUE, markersize=4)
    axes.set(xlabel=across, xticks=levels)
    axes.set_ylabel(f"{up} (95% interval)", **PLAIN_TEXT)
    return axes


def weight_bars(weights: "pd.Series[float]", quantity: str, ax: Any) -> "Axes":
    """Draw the largest of some signed weights, with negative ones to the left."""
    shown = weights.iloc[np.argsort(-abs(weights.to_numpy()), kind="stable")[:_MOST_BARS]]
    axes = panels(ax, size=(5.5, max(_BAR_INCHES * len(shown), 1) + 1))[0]
    places = np.arange(len(shown))
    axes.barh(places, shown, height=0.7, color=np.where(shown < 0, VERMILION, BLUE).tolist())
    axes.axvline(0, color=DARK_GREY, linewidth=0.8)
    axes.set_yticks(places, [shorten(name, 40) for name in shown.index], fontsize=9, **PLAIN_TEXT)
    axes.tick_params(axis="y", length=0)
    rest = f" ({len(shown)} largest of {len(weights):,})" * (len(shown) < len(weights))
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel=quantity, ylabel="Exposure" + rest)
    return axes
