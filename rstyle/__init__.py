"""Bayesian hierarchical and penalized regressions from R, with R's formulas."""

from pkgutil import extend_path

# In a clone this folder shadows an installed copy, which alone has the compiled kernels.
__path__ = extend_path(__path__, __name__)

from rstyle.assess.multiplicity import mc_adj
from rstyle.errors import (
    ArgumentError,
    ConvergenceWarning,
    DataError,
    DataWarning,
    FormulaError,
    LimitError,
    RstyleError,
    RstyleWarning,
)
from rstyle.formula.build import model_matrix
from rstyle.likelihoods.families import (
    Gamma,
    NegBin,
    binomial,
    gaussian,
    inverse_gaussian,
    poisson,
    quasibinomial,
    quasipoisson,
)
from rstyle.models.bglm import bglm, mbglm
from rstyle.priors.distributions import De, Student, mde, mt

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "De",
    "FormulaError",
    "Gamma",
    "LimitError",
    "NegBin",
    "RstyleError",
    "RstyleWarning",
    "Student",
    "bglm",
    "binomial",
    "gaussian",
    "inverse_gaussian",
    "mbglm",
    "mc_adj",
    "mde",
    "model_matrix",
    "mt",
    "poisson",
    "quasibinomial",
    "quasipoisson",
]
