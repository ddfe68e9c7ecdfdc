"""Odds ratios of disease by percentile of a score."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions, Sample
from rstyle.assess.wald import wald_columns
from rstyle.checks import Rule, one_number, one_of, several_numbers
from rstyle.errors import ArgumentError, ConvergenceWarning, DataWarning, FormulaError, listed, warn
from rstyle.formula.build import build_design
from rstyle.formula.design import Design
from rstyle.genetics.frames import by_study, naming
from rstyle.genetics.outcomes import case_control_sample, refuse_opposite_codings
from rstyle.likelihoods.families import binomial
from rstyle.solvers.stepwise import maximum_likelihood, pooled

_BREAK = Rule(lambda value: (value > 0) & (value < 100), "percentiles strictly between 0 and 100")
_PERCENTILE = Rule(lambda value: 0 <= value <= 100, "a percentile, from 0 to 100")


def risk_by_percentile(
    formula: str,
    data: Any,
    *,
    unpenalized: str | None = None,
    breaks: Any = (1, 10, 25, 75, 90, 99),
    reference: float = 50,
    among: str = "controls",
) -> pd.DataFrame:
    """Return the odds ratio of disease in each category of a score, such as a polygenic one.

    The columns are cases, controls, the log odds ratio's estimate and std_error, odds_ratio with
    its 95% conf_low and conf_high, and p_value. A category without cases or controls is NaN.

    Parameters
    ----------
    formula : The binary outcome and the score, as in "case ~ score".
    data : A frame; or a dict of them by study, each cut and fitted by itself and then pooled.
    unpenalized : A one-sided formula of covariates to adjust for.
    breaks : The percentiles at which to cut. Categories are closed on the right.
    reference : The percentile whose category is the baseline.
    among : Whether the percentiles are those of the "controls" or of "all".

    Examples
    --------
    >>> import rstyle as rs
    >>> people = {"score": range(12), "case": [0, 0, 1, 0, 0, 0, 1, 1, 0, 1, 1, 0]}
    >>> risk = rs.risk_by_percentile("case ~ score", people, breaks=[50], among="all")
    >>> risk[["cases", "controls", "odds_ratio"]].round(2)
             cases  controls  odds_ratio
    0-50%        1         5         1.0
    50-100%      4         2        10.0
    """
    one_of("among", among, ("controls", "all"))
    breaks = several_numbers("breaks", breaks, _BREAK)
    if (np.diff(breaks) <= 0).any():
        raise ArgumentError(f"breaks must increase, but are {breaks.tolist()}.")
    baseline = int(breaks.searchsorted(one_number("reference", reference, _PERCENTILE)))
    labels = pd.Index([f"{low:g}-{high:g}%" for low, high in pairwise([0, *breaks, 100])])
    counts, by_category = np.zeros((len(labels), 2), dtype=int), []
    designs = {}
    for key, frame in by_study(data).items():
        with naming("study", key):
            designs[key] = build_design(formula, frame, unpenalized=unpenalized)
            sample, score = _read(designs[key])
        refuse_opposite_codings(designs)
        cuts = np.percentile(score[sample.y == 0] if among == "controls" else score, breaks)
        categories = cuts.searchsorted(score)
        cells = np.bincount(2 * categories + (sample.y == 0), minlength=counts.size).reshape(-1, 2)
        counts += cells
        where = "" if key is None else f" in study {str(key)!r}"
        usable = _usable(cells, labels, baseline, where)
        by_category.append(_fit(sample, categories, usable, baseline, len(labels), where))
    estimate, error = pooled(np.array(by_category))
    *_, p_value, low, high = wald_columns(estimate, error, np.inf, 0.95)
    estimate[baseline] = 0
    columns = {"cases": counts[:, 0], "controls": counts[:, 1]}
    columns |= {"estimate": estimate, "std_error": error, "odds_ratio": np.exp(estimate)}
    columns |= {"conf_low": np.exp(low), "conf_high": np.exp(high), "p_value": p_value}
    return pd.DataFrame(columns, index=labels)


def _read(design: Design) -> tuple[Sample, Floats]:
    """Return the rows with the intercept and the covariates, and the score."""
    sample, encoder = case_control_sample(design, binomial()), design.encoder
    covariates = np.append(0, encoder.unpenalized())
    scores = np.setdiff1d(np.arange(encoder.size), covariates)
    if len(scores) != 1 or not encoder.intercept:
        raise FormulaError(
            "The formula must have an intercept and one numeric score, as in 'case ~ score', but "
            f"has the columns {listed(encoder.names.list)}. List covariates in unpenalized=."
        )
    return replace(sample, X=sample.X[:, covariates]), sample.X[:, scores[0]]


def _usable(cells: Positions, labels: "pd.Index[str]", baseline: int, where: str) -> Positions:
    """Return the categories, besides the baseline, whose odds ratio is finite."""
    usable = cells.min(axis=1) > 0
    if not usable.all():
        lost = "that has" if usable[baseline] else "as one is the baseline, every category has"
        warn(
            f"There are no cases or no controls in {listed(labels[~usable])}{where}, so {lost} no "
            f"odds ratio{' there' * bool(where)}. Use fewer breaks.",
            DataWarning,
        )
    return np.setdiff1d(np.flatnonzero(usable & usable[baseline]), [baseline])


def _fit(
    sample: Sample, categories: Positions, usable: Positions, baseline: int, size: int, where: str
) -> Floats:
    """Fit without the rows of other categories, which at their infinite odds would tell nothing."""
    estimates = np.full((2, size), np.nan)
    if usable.size:
        X = np.asfortranarray(np.hstack([sample.X, categories[:, None] == usable]))
        rows = np.flatnonzero(np.isin(categories, [baseline, *usable]))
        if (fit := maximum_likelihood(binomial(), replace(sample, X=X).take(rows), True)) is None:
            warn(
                f"The logistic model did not converge{where}, and gives no odds ratios. Look in "
                "unpenalized for a covariate that separates cases from controls.",
                ConvergenceWarning,
            )
        else:
            estimates[:, usable] = fit[:, -len(usable) :]
    return estimates
