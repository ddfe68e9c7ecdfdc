"""Measures of how well predicted means fit the response of a generalized linear model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions
from rstyle.checks import one_of
from rstyle.likelihoods.families import Family
from rstyle.report import validation
from rstyle.report.style import panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CALIBRATION_BINS = 10


def roc_curve(score: Floats, cases: Floats, controls: Floats) -> tuple[Floats, Floats]:
    """Return false and true positive rates at each distinct score, for weighted classes."""
    order = np.argsort(-score)
    ends = np.append(np.flatnonzero(np.diff(score[order])), len(score) - 1)
    rates = []
    for weights in (controls, cases):
        running = np.append(0, weights[order].cumsum()[ends])
        rates.append(running / (running[-1] or np.nan))
    return rates[0], rates[1]


def auc(score: Floats, cases: Floats, controls: Floats) -> float:
    """Return the chance that a case outscores a control, with ties counting half."""
    false_rate, true_rate = roc_curve(score, cases, controls)
    return float(np.trapezoid(true_rate, false_rate))


@dataclass(frozen=True, slots=True)
class GlmOutcome:
    """A response, with the means to score predictions of it."""

    name: str
    family: Family
    y: Floats
    weights: Floats
    trials: Floats

    def take(self, rows: Positions) -> "GlmOutcome":
        """Return the given rows."""
        return GlmOutcome(
            self.name, self.family, self.y[rows], self.weights[rows], self.trials[rows]
        )

    def log_likelihood(self, eta: Floats, dispersion: float, theta: float) -> float:
        """Return the log density of the response at a linear predictor."""
        return self.family.log_likelihood(self.y, self.weights, self.trials, eta, dispersion, theta)

    def score(self, solution: Any, eta: Floats, rows: Positions) -> tuple[Floats, float]:
        """Return some rows' predicted means, and their deviance at the solution's dispersion."""
        loglik = self.take(rows).log_likelihood(eta[rows], solution.dispersion, solution.theta)
        return self.family.means(eta[rows])[0], -2 * loglik

    def measures(self, mu: Floats, deviance: float) -> dict[str, float]:
        """Return the measures of predicted means for all rows."""
        share = self.weights / self.weights.sum()
        error = np.where(share > 0, self.y - mu, 0)
        errors = {"mse": np.sum(share * error**2), "mae": np.sum(share * abs(error))}
        if self.family.parent == "binomial":
            cases, controls = share * self.y, share * (1 - self.y)
            wrong = cases[mu <= 0.5].sum() + controls[mu >= 0.5].sum()
            area = auc(mu, cases, controls)
            return {"deviance": deviance, "auc": area, **errors, "misclassification": wrong}
        if self.family.name == "gaussian":
            variance = np.sum(share * (self.y - np.sum(share * self.y)) ** 2)
            errors["r2"] = 1 - errors["mse"] / (variance or np.nan)
        return {"deviance": deviance, **errors}

    def fold_classes(self) -> Floats | None:
        """Return what random folds should balance: the classes of a binary response."""
        binary = self.family.parent == "binomial" and np.isin(self.y, (0, 1)).all()
        return self.y if binary else None

    def label(self, predictions: Floats, index: "pd.Index[Any]") -> "pd.Series[float]":
        """Put the rows' labels on predictions."""
        return pd.Series(predictions, index=index, copy=False)

    def plot(self, mu: Floats, type: str | None, ax: Any) -> "Axes":
        """Draw out-of-fold means against the response, and return the first axes."""
        used = np.flatnonzero(self.weights)
        rows, mu = self.take(used), mu[used]
        kinds = ("roc", "calibration") if self.family.parent == "binomial" else ("scatter",)
        kinds = kinds if type is None else (one_of("type", type, kinds),)
        axes = panels(ax, len(kinds))
        for kind, panel in zip(kinds, axes, strict=False):
            if kind == "scatter":
                measures = rows.measures(mu, np.nan)
                validation.observed_against_predicted(panel, mu, rows.y, self.name, measures)
            elif kind == "roc":
                classes = rows.weights * rows.y, rows.weights * (1 - rows.y)
                validation.roc(panel, *roc_curve(mu, *classes), auc(mu, *classes))
            else:
                validation.calibration(panel, *rows._calibration(mu), self.name)
        return axes[0]

    def _calibration(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the mean prediction, observed share and effective trials in quantile bins."""
        count = int(np.clip(len(mu) // 10, 2, _CALIBRATION_BINS))
        edges = np.quantile(mu, np.arange(1, count) / count)
        bins = np.unique(edges.searchsorted(mu), return_inverse=True)[1]
        total = np.bincount(bins, self.weights)
        predicted, observed = (np.bincount(bins, self.weights * v) / total for v in (mu, self.y))
        return predicted, observed, total**2 / np.bincount(bins, self.weights**2 / self.trials)
