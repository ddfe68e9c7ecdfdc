"""An elastic net whose penalties are learnt from external information."""

from typing import Any

import numpy as np

from rstyle.assess.targets import FAMILIES
from rstyle.checks import number_between
from rstyle.errors import ArgumentError, FormulaError
from rstyle.formula.external import External, read_external
from rstyle.results.base import Call
from rstyle.results.penalized.base import Regression
from rstyle.results.penalized.xtune import XtuneFit
from rstyle.solvers.evidence.objective import Settings
from rstyle.solvers.evidence.xtune import Xtune


def xtune(
    formula: str,
    data: Any,
    *,
    external: Any = None,
    unpenalized: str | None = None,
    family: Any = "gaussian",
    alpha: float = 0.5,
    sigma_square: float | None = None,
    external_scale: float = 1.0,
    multiplier: float | None = None,
    standardize: bool = True,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    epsilon: float = 1e-5,
    maxit: int = 200,
    progress: bool | None = None,
) -> XtuneFit:
    """Fit an elastic net whose log penalties are linear in meta-features, as R's `xtune` does.

    The penalties maximize a marginal likelihood, so no folds or random numbers are used. Unlike in
    R, results do not depend on the units of y or X, and covariates take part in the tuning.

    Parameters
    ----------
    external : A frame of meta-features with a row for each penalized column, labelled by its name.
        Without it, all features share one penalty.
    unpenalized : A one-sided formula of terms with a flat prior, which are added if absent.
    family : "gaussian", "binomial", "poisson", "multinomial" or "cox".
    alpha : The share of L1, from 0 for ridge to 1 for lasso. R calls it c.
    sigma_square : A known noise variance, for gaussian.
    external_scale : The sd of a normal prior on the meta-features' effects; `np.inf` for none.
    multiplier : A factor on the learnt penalties, where 1 gives the posterior mode. By default it
        is chosen by an approximate leave-one-out score.
    weights, offset, subset : Each a column's name, an expression, or an array as long as `data`.
    epsilon, maxit : Stop when the objective's gradient is under `epsilon`, or after `maxit` steps.

    Examples
    --------
    >>> import pandas as pd, rstyle as rs
    >>> x = rs.sim_x(100, 200, seed=1)
    >>> z = pd.DataFrame({"pathway": [1] * 10 + [0] * 190}, index=x.columns)
    >>> data = x.assign(y=0.5 * x @ z.pathway + rs.sim_x(100, 1, seed=2).x1)
    >>> fit = rs.xtune("y ~ .", data, external=z)
    >>> bool(fit.tidy("external").conf_high["pathway"] < 0)  # The pathway's genes are shrunk less.
    True
    """
    call = Call.record(xtune, locals())
    settings = Settings(alpha, external_scale, epsilon, maxit)
    multiplier = None if multiplier is None else number_between("multiplier", multiplier)
    regression = Regression.of(call, FAMILIES)
    encoder, target, penalized = (
        regression.design.encoder,
        regression.target,
        regression.penalized(),
    )
    if not encoder.intercept and target.family != "cox":
        raise FormulaError("xtune centres its features, so it needs the intercept. Remove '- 1'.")
    if sigma_square is not None:
        if target.family != "gaussian":
            raise ArgumentError(f"sigma_square is for gaussian, not for family {target.family}.")
        sigma_square = number_between("sigma_square", sigma_square)
    meta = External([], np.empty((len(penalized), 0)))
    if external is not None:
        meta = read_external(external, encoder, penalized)
    estimator = Xtune(
        target.likelihood,
        penalized,
        meta.values,
        settings,
        bool(standardize),
        sigma_square,
        multiplier,
    )
    return XtuneFit(call, regression, estimator, meta.names)
