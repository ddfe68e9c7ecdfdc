"""A Cox model's cumulative baseline hazard, and the survival curves that follow from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.arrays import Floats, Positions
from rstyle.checks import check_memory, number_between
from rstyle.likelihoods.cox import Hazards
from rstyle.likelihoods.survival import STOP, time_tolerance
from rstyle.report import survival
from rstyle.report.style import panels
from rstyle.solvers.covariance import Covariance

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class SurvivalCurves:
    """Frames with a row for each time and a column for each curve, and each curve's median."""

    surv: pd.DataFrame
    cumhaz: pd.DataFrame
    std_err: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    median: "pd.Series[float]"

    def plot(self, ax: Any = None) -> "Axes":
        """Draw the curves, with their bands if there are at most four."""
        order = self.surv.index.argsort()
        time = self.surv.index.to_numpy()[order]
        parts = np.array(
            [frame.to_numpy()[order].T for frame in (self.surv, self.lower, self.upper)]
        )
        if time[0] > 0:
            time, parts = (
                np.append(0, time),
                np.pad(parts, [(0, 0), (0, 0), (1, 0)], constant_values=1),
            )
        axes = panels(ax, size=(5.5, 4.0))[0]
        names = map(str, self.surv.columns)
        survival.curves(axes, [survival.Curve(n, time, *parts[:, j]) for j, n in enumerate(names)])
        return axes

    def __repr__(self) -> str:
        return f"Survival curves:\n{self.surv}\n\nMedians:\n{self.median.to_string(max_rows=10)}"


class Baseline:
    """Running sums over each stratum's event times. Their last entry, 0, is for before any."""

    def __init__(self, hazards: Hazards, n_strata: int) -> None:
        self.hazards = hazards
        self.time, self.stratum = hazards.table.time, hazards.table.stratum
        self.distinct = np.unique(self.time)
        self.tolerance = time_tolerance(np.unique(hazards.table.y[:, STOP]))
        self.hazard = self._accumulate(hazards.increment)
        self.shift = np.zeros(n_strata)
        self.shift[self.stratum] = hazards.shift

    def cumulative(self, eta: Floats | float, stratum: Positions, time: Floats) -> Floats:
        """Return the cumulative hazard at a linear predictor, by stratum and time."""
        return self._risk(eta, stratum) * self.hazard[self._last_event(stratum, time)]

    def curves(
        self, rows: "CurveRows", X: Floats, covariance: Covariance, times: Floats, level: float
    ) -> SurvivalCurves:
        """Return the curves of some rows. X holds the model rows, centred as theirs are."""
        check_memory("The curves", 10 * len(times), len(rows.eta), "Ask for fewer rows or times.")
        quantile = special.ndtri((1 + number_between("level", level, 0, 1)) / 2)
        strata, which = np.unique(rows.stratum, return_inverse=True)
        place = self._last_event(strata[None], times[:, None])
        means, risk = (
            self._accumulate(self.hazards.weighted_means(X)),
            self._risk(rows.eta, rows.stratum),
        )
        hazard = self.hazard[place][:, which]
        variance = self._accumulate(self.hazards.variance)[place][:, which]
        # The coefficients add q'Vq, for q = hazard x - means, expanded to keep to times by rows.
        variance += hazard**2 * covariance.prediction_variances(rows.X)
        weighted = covariance.times(rows.X)
        for s, places in enumerate(place.T):
            own, at = which == s, means[places]
            variance[:, own] += covariance.prediction_variances(at)[:, None]
            variance[:, own] -= 2 * hazard[:, own] * (at @ weighted[own].T)
        cumhaz, error = risk * hazard, risk * np.sqrt(abs(variance))
        surv = np.exp(-cumhaz)
        lower, upper = (np.exp(np.minimum(side * quantile * error - cumhaz, 0)) for side in (-1, 1))
        index = pd.Index(times, name="time")
        frames = (
            pd.DataFrame(v, index, rows.labels) for v in (surv, cumhaz, surv * error, lower, upper)
        )
        return SurvivalCurves(
            *frames, median=pd.Series(self._medians(risk, rows.stratum), rows.labels)
        )  # type: ignore[misc]

    def _medians(self, risk: Floats, stratum: Positions) -> Floats:
        medians = np.full(len(risk), np.nan)
        for s in np.unique(stratum):
            own, times = stratum == s, np.flatnonzero(self.stratum == s)[::-1]
            reached = self.hazard[times].searchsorted(np.log(2) / risk[own])
            medians[own] = np.append(self.time[times], np.nan)[reached]
        return medians

    def _risk(self, eta: Floats | float, stratum: Positions) -> Floats:
        return np.where(stratum < 0, np.nan, np.exp(eta - self.shift[stratum]))

    def _accumulate(self, by_time: Floats) -> Floats:
        rising = pd.DataFrame(by_time[::-1]).groupby(self.stratum[::-1]).cumsum().to_numpy()
        sums = np.zeros((len(by_time) + 1, *by_time.shape[1:]))
        sums[:-1] = rising[::-1].reshape(by_time.shape)
        return sums

    def _last_event(self, stratum: Positions, time: Floats) -> Positions:
        """Find the latest event time of a stratum that is not after `time`, or -1."""

        def key(stratum: Positions, time: Floats) -> Positions:
            return stratum * (len(self.distinct) + 1) - self.distinct.searchsorted(time, "right")

        place = key(self.stratum, self.time).searchsorted(key(stratum, time + self.tolerance))
        return np.where(np.append(self.stratum, -2)[place] == stratum, place, -1)


@dataclass(frozen=True, slots=True)
class CurveRows:
    """The rows that curves are wanted for. A missing stratum is -1."""

    X: Floats
    eta: Floats
    stratum: Positions
    labels: "pd.Index[Any]"
