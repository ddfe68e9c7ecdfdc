"""The cumulative link likelihood of an ordinal response."""

from dataclasses import dataclass, replace

import numpy as np

from rstyle._ext import ordinal
from rstyle.arrays import Floats, Sample
from rstyle.errors import DataError, listed
from rstyle.likelihoods.base import Likelihood

METHODS = tuple(ordinal.METHODS)


@dataclass(frozen=True, slots=True)
class CumulativeLink(Likelihood):
    """P(y <= k) = F(zeta_k - eta), where y holds positions in `levels`."""

    absorbs_shift = True
    uses_prior_curvature = True

    method: str
    levels: tuple[str, ...]
    prior_counts: float = 0.0

    @property
    def n_own(self) -> int:
        """The number of cut-points."""
        return len(self.levels) - 1

    def counts(self, sample: Sample) -> Floats:
        """Return the weight at each level."""
        return np.bincount(sample.y.astype(np.intp), sample.weights, len(self.levels)).astype(float)

    def arrange(self, sample: Sample) -> Sample:
        """Refuse rows that leave a level empty, as its two cut-points would meet."""
        if not self.prior_counts and not (counts := self.counts(sample)).all():
            empty = [self.levels[k] for k in np.flatnonzero(counts == 0).tolist()]
            raise DataError(
                f"No row has the level {listed(empty)}. Merge rare levels, or keep their "
                f"cut-points apart with prior_counts=1/{len(self.levels)}."
            )
        return sample.with_positive_weight()

    def kernel(self, sample: Sample) -> ordinal.Ordinal:
        """Return the likelihood of some rows, with the pseudo-rows."""
        rows = sample.y, sample.weights, sample.offset
        return ordinal.Ordinal(self.method, len(self.levels), self.prior_counts, *rows)

    def log_likelihood(self, sample: Sample, eta: Floats, cuts: Floats) -> float:
        """Return the log-likelihood of the real rows."""
        kernel = replace(self, prior_counts=0).kernel(sample)
        return kernel.log_likelihood(np.concatenate([eta, cuts]))

    def probabilities(self, eta: Floats, cuts: Floats) -> Floats:
        """Return each row's probability of each level."""
        return ordinal.probabilities(self.method, cuts, eta)
