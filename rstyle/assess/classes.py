"""Measures and plots of predicted probabilities for a response with several classes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rstyle._ext.products import product
from rstyle.arrays import Floats, Fold, Positions
from rstyle.assess.events import Event, plot_events
from rstyle.likelihoods.multinomial import Multinomial

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, slots=True)
class ClassOutcome:
    """Each row's position in `levels`. Predictions have a column for each level."""

    name: str
    levels: tuple[str, ...]
    codes: Positions
    weights: Floats

    def fold_classes(self) -> Floats:
        """Return the levels, which random folds spread evenly."""
        return self.codes.astype(float)

    def label(self, probabilities: Floats, index: "pd.Index[Any]") -> pd.DataFrame:
        """Put the rows' and the levels' labels on probabilities."""
        return pd.DataFrame(probabilities, index, list(self.levels), copy=False)

    def plot(self, probabilities: Floats, type: str | None, ax: Any) -> "Axes":
        """Draw each level against the rest."""
        used = self.weights > 0
        codes, weights = self.codes[used], self.weights[used]
        events = [
            Event(level, probabilities[used, k], 1.0 * (codes == k), weights, weights)
            for k, level in enumerate(self.levels)
            if k in codes
        ]
        return plot_events(events, self.name, type, ax)


@dataclass(frozen=True, slots=True)
class MultinomialOutcome(ClassOutcome):
    """Classes without an order."""

    def score_fold(self, solution: Any, fold: Fold) -> tuple[Floats, float]:
        """Return the held-out probabilities. No measure adds over folds."""
        eta = product(fold.held.X, solution.coef.T).T
        return Multinomial(self.levels).probabilities(eta[None])[0].T, 0.0

    def measures(self, probabilities: Floats, total: float) -> dict[str, float]:
        """Return the deviance, and the share of rows whose likeliest class is wrong."""
        observed = probabilities[np.arange(len(self.codes)), self.codes]
        wrong = self.weights[probabilities.argmax(axis=1) != self.codes].sum()
        return {
            "deviance": -2 * np.sum(self.weights * np.log(observed)),
            "misclassification": wrong / self.weights.sum(),
        }
