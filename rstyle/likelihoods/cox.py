"""Cox's partial likelihood, and the hazards and residuals that follow from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rstyle._ext import cox, likelihood
from rstyle._ext.blocks import take_rows
from rstyle._ext.concordance import concordant_pairs
from rstyle.arrays import Floats, Positions, Sample
from rstyle.checks import one_of
from rstyle.errors import DataError
from rstyle.likelihoods.base import Likelihood
from rstyle.likelihoods.survival import START, STATUS, STOP, STRATUM, risk_sets, sort_order


@dataclass(frozen=True, slots=True)
class ProportionalHazards(Likelihood):
    """The partial likelihood of a survival matrix, with Breslow's or Efron's ties."""

    absorbs_shift = True
    has_risk_sets = True

    ties: str

    def __post_init__(self) -> None:
        one_of("ties", self.ties, ("breslow", "efron"))

    def used_rows(self, sample: Sample) -> Positions:
        """Sort the rows of positive weight, and refuse them if they hold no event."""
        if not np.count_nonzero(sample.weights * sample.y[:, STATUS]):
            raise DataError("There are no events among the rows used. Check the status's coding.")
        order = sort_order(sample.y)
        return order if sample.weights.all() else order[sample.weights[order] > 0]

    def arrange(self, sample: Sample) -> Sample:
        """Return the sorted rows of positive weight."""
        return sample.take(self.used_rows(sample))

    def saturated(self, kernel: likelihood.Likelihood) -> float:
        """Return the bound that the kernel's deviance nears as the fit becomes perfect."""
        assert isinstance(kernel, cox.Cox)
        return -2 * kernel.saturated_log_likelihood()

    def kernel(self, sample: Sample) -> cox.Cox:
        """Return the likelihood of sorted rows."""
        kind = cox.StartStop if sample.y.shape[1] > START else cox.RightCensored
        sets = risk_sets(sample.y, sample.weights)
        return kind(sets, sample.offset, self.ties == "efron")


class RiskTable:
    """The risk sets of rows in any order, which may have weight zero.

    `time` and `stratum` list the event times, by stratum and then falling.
    """

    def __init__(self, y: Floats, weights: Floats, ties: str) -> None:
        self.order = sort_order(y)
        self.y, self.weights = take_rows(y, self.order), weights[self.order]
        self.sets = risk_sets(self.y, self.weights)
        self.kernel = cox.Cox(self.sets, self.weights, ties == "efron")

    @cached_property
    def first_rows(self) -> Positions:
        """The first of the sorted events at each event time."""
        return self.sets.first_rows()

    @property
    def time(self) -> Floats:
        """The event times."""
        return self.y[self.first_rows, STOP]

    @property
    def stratum(self) -> Positions:
        """The stratum of each event time."""
        return self.y[self.first_rows, STRATUM].astype(np.intp)

    def log_likelihood(self, eta: Floats, *, one_shift: bool = False) -> float:
        """Return the partial log-likelihood, and leave the kernel at this eta.

        `one_shift` is for a caller that goes on to add hazards up over a stratum.
        """
        self.kernel.slides = not one_shift
        value = self.kernel.log_likelihood(eta[self.order])
        if np.isnan(value):
            raise DataError(
                "The linear predictor spans over 300 within a stratum, too wide for its risks to "
                "be compared. Look for an outlier, or check that lp is a log hazard ratio."
            )
        return value

    def deviance(self, eta: Floats) -> float:
        """Return twice the distance of the log-likelihood from that of a perfect fit."""
        return 2 * (self._saturated - self.log_likelihood(eta))

    @cached_property
    def _saturated(self) -> float:
        return self.kernel.saturated_log_likelihood()

    def pairs(self, lp: Floats) -> Floats:
        """Return the concordant pairs' score and weight, as two rows by event time."""
        return concordant_pairs(self.sets, np.unique(lp[self.order], return_inverse=True)[1])

    def in_given_order(self, by_sorted_row: Floats) -> Floats:
        """Undo the sorting."""
        restored = np.empty_like(by_sorted_row)
        restored[self.order] = by_sorted_row
        return restored


class Hazards:
    """Sums over the steps of each event time, at one eta.

    Hazards are relative to a risk of exp(`shift`), the largest in the time's stratum.
    """

    def __init__(self, table: RiskTable, eta: Floats) -> None:
        self.table = table
        self.log_likelihood = table.log_likelihood(eta, one_shift=True)
        kernel = table.kernel
        self._at_risk, _, self.increment, self._own, self.variance, self._f, self._ff = np.array(
            kernel.steps
        )
        self.shift = np.asarray(kernel.shift)[table.first_rows]
        self._risk, self._rho = np.array(kernel.risk), np.array(kernel.rho)
        self._expected = self._risk * np.asarray(kernel.exposure)

    def expected(self) -> Floats:
        """Return each row's expected number of events."""
        return self.table.in_given_order(self._expected)

    def weighted_means(self, X: Floats) -> Floats:
        """Return, by event time, the sum over its steps of the hazard times the mean of X."""
        return self._weighted(*self._sums(X)[1:])[0]

    def schoenfeld(self, X: Floats) -> Floats:
        """Return each event's X less the mean at its time, and 0 for other rows."""
        return self.table.in_given_order(self._schoenfeld(*self._sums(X)))

    def scores(self, X: Floats) -> Floats:
        """Return each row's part of the gradient, without its weight."""
        X, total, tied = self._sums(X)
        met = self.table.sets.while_at_risk(*map(np.asfortranarray, self._weighted(total, tied)))
        met *= self._risk[:, None]
        met -= self._expected[:, None] * X
        met += self._schoenfeld(X, total, tied)
        return self.table.in_given_order(met)

    def _sums(self, X: Floats) -> tuple[Floats, Floats, Floats]:
        """Sort X, and sum rho X over each risk set and over its events."""
        X = take_rows(np.asfortranarray(X), self.table.order)
        return X, *self.table.sets.at_risk(self._rho, X)

    def _weighted(self, total: Floats, tied: Floats) -> tuple[Floats, Floats]:
        """Sum hazard times mean over the steps: for a row at risk, and for one of the events."""
        at_risk = self.variance[:, None] * total - self._f[:, None] * tied
        return at_risk, at_risk - self._f[:, None] * total + self._ff[:, None] * tied

    def _schoenfeld(self, X: Floats, total: Floats, tied: Floats) -> Floats:
        events = np.flatnonzero(self.table.y[:, STATUS])
        time = self.table.first_rows.searchsorted(events, side="right") - 1
        weight = np.bincount(time, self.table.weights[events], len(total))[:, None]
        with np.errstate(
            invalid="ignore"
        ):  # A time whose events all have weight zero has no steps.
            summed = self.increment[:, None] * (total - tied) + self._own[:, None] * tied
            means = np.where(weight > 0, summed / weight, total / self._at_risk[:, None])
        residuals = np.zeros_like(X)
        residuals[events] = X[events] - means[time]
        return residuals
