"""Trace plots of Markov chains."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

from rstyle.arrays import Floats
from rstyle.report.style import DISTINCT, PLAIN_TEXT, RASTER_POINTS, panels
from rstyle.report.summary import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Trace(NamedTuple):
    """One parameter's draws, with a row for each chain."""

    name: str
    chains: Floats
    rhat: float
    ess: float


def trace_plot(traces: Sequence[Trace], ax: Any) -> "Axes":
    """Draw a panel for each trace, or as many as there are given axes. Returns the first."""
    axes = panels(ax, len(traces), size=(4.0, 2.4))
    for panel, trace in zip(axes, traces, strict=False):
        rasterized = trace.chains.size > RASTER_POINTS
        for chain, colour in zip(trace.chains, cycle(DISTINCT)):
            panel.plot(chain, color=colour, linewidth=0.4, alpha=0.7, rasterized=rasterized)
        panel.margins(x=0)
        panel.set_xlabel("Draw, with a colour for each chain")
        panel.set_ylabel(shorten(trace.name, 24), **PLAIN_TEXT)
        panel.set_title(f"rhat {trace.rhat:.3f}, ess {trace.ess:,.0f}", fontsize=10)
    return axes[0]
