"""A penalized fit with a single set of coefficients."""

from typing import Any

import pandas as pd

from rstyle.results.penalized.base import PenalizedFit, Points
from rstyle.results.validated import Validated


class PointFit(PenalizedFit, Validated):
    """Its path has one point."""

    def coef(self) -> Any:
        """Return the coefficients, with a column for each of several classes."""
        return self._coef(self._point)

    def predict(self, newdata: Any = None, type: str = "link", offset: Any = None) -> Any:
        """Predict the "link", "response" or "class", or list the "nonzero" slopes."""
        return self._predict(self._point, newdata, type, offset)

    def fitted(self) -> Any:
        """Return the model rows' predictions on the response's scale."""
        return self.predict(type="response")

    def deviance(self) -> float:
        """Return the residual deviance, without the prior."""
        return self._deviance(self._point)

    def measure(self, newdata: Any = None, offset: Any = None) -> "pd.Series[float]":
        """Return the measures of `bglm` or `bcoxph`, for the model rows or new ones."""
        return self._measure(self._point, newdata, offset)

    @property
    def _point(self) -> Points:
        return Points(self._path)
