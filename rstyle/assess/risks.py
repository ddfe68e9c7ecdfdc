"""Risks under each of many draws of a logistic model's coefficients."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from rstyle._ext.products import product
from rstyle._ext.risks import to_risks
from rstyle.arrays import Floats, Fold
from rstyle.assess.glm import GlmOutcome

_BLOCK_CELLS = 2**16  # A block of risks stays in the cache.


def mean_over_draws(X: Floats, offset: Floats, draws: Floats) -> Floats:
    """Return each row's posterior mean risk."""
    return np.concatenate([[], *(risks.mean(axis=0) for _, risks in _blocks(X, offset, draws))])


def mean_over_rows(X: Floats, offset: Floats, draws: Floats, share: Floats) -> Floats:
    """Return each draw's mean risk, with the given share for each row."""
    total = np.zeros((len(draws), 1))
    for rows, risks in _blocks(X, offset, draws):
        total += product(risks, share[rows, None])
    return total[:, 0]


def _blocks(X: Floats, offset: Floats, draws: Floats) -> Iterator[tuple[slice, Floats]]:
    step, draws = max(_BLOCK_CELLS // len(draws), X.shape[1] // 4, 16), np.asfortranarray(draws)
    for first in range(0, len(X), step):
        rows = slice(first, first + step)
        risks = product(draws, X[rows].T)
        to_risks(risks, offset[rows])
        yield rows, risks


@dataclass(frozen=True, slots=True)
class RiskOutcome(GlmOutcome):
    """A binomial response that is predicted by its posterior mean risk."""

    def score_fold(self, solution: Any, fold: Fold) -> tuple[Floats, float]:
        """Score the held-out rows."""
        risk = mean_over_draws(fold.held.X, fold.held.offset, solution.draws.stacked)
        eta = special.logit(risk.clip(max=np.nextafter(1, 0)))
        return self.take(fold.held_out).score(solution, eta)
