"""The multinomial likelihood, with a linear predictor for every class."""

from dataclasses import dataclass

import numpy as np

from rstyle._ext import multinomial
from rstyle.arrays import Floats, Sample
from rstyle.errors import DataError, listed
from rstyle.likelihoods.base import Likelihood


@dataclass(frozen=True, slots=True)
class Multinomial(Likelihood):
    """P(y = k) is proportional to exp(eta_k), where y holds positions in `classes`."""

    classes: tuple[str, ...]

    @property
    def n_predictors(self) -> int:
        """The number of classes."""
        return len(self.classes)

    def indicators(self, y: Floats) -> Floats:
        """Return a column-major matrix with a 1 at each row's class."""
        return (np.arange(len(self.classes))[:, None] == y).astype(float).T

    def refuse_constant(self, sample: Sample) -> None:
        """Refuse rows that lack a class, whose intercept would be minus infinity."""
        if len(self.classes) < 2:
            raise DataError("The response is constant: it has only one class. Check its column.")
        counts = np.bincount(sample.y.astype(np.intp), minlength=len(self.classes))
        if empty := [self.classes[k] for k in np.flatnonzero(counts == 0).tolist()]:
            raise DataError(
                f"No row used has the class {listed(empty)}. Merge or drop rare classes."
            )

    def kernel(self, sample: Sample) -> multinomial.Multinomial:
        """Return the likelihood of some rows."""
        return multinomial.Multinomial(self.indicators(sample.y), sample.weights)

    def probabilities(self, eta: Floats) -> Floats:
        """Return the probabilities for an eta by point, class and row."""
        return multinomial.probabilities(np.ascontiguousarray(eta))
