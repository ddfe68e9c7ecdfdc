"""Bayesian hierarchical and penalized regressions from R, with R's formulas."""

from pkgutil import extend_path

# In a clone this folder shadows an installed copy, which alone has the compiled kernels.
__path__ = extend_path(__path__, __name__)

from rstyle.assess.multiplicity import mc_adj
from rstyle.assess.ordinal import measure_polr
from rstyle.assess.prognosis import auc_cox, pe_cox, surv_curves
from rstyle.assess.survival import measure_cox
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
from rstyle.genetics.alleles import harmonize
from rstyle.genetics.meta import meta_analysis
from rstyle.genetics.plink import read_plink
from rstyle.genetics.prune import ld_prune
from rstyle.genetics.scores import frr_explained, polygenic_score
from rstyle.genetics.sumstats import read_sumstats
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
from rstyle.models.bcoxph import bcoxph
from rstyle.models.bglm import bglm, mbglm
from rstyle.models.bhrm import bhrm
from rstyle.models.bmlasso import bmlasso, cv_bmlasso
from rstyle.models.bpolr import bpolr
from rstyle.models.emshs import emshs
from rstyle.models.glmnet import cv_glmnet, glmnet
from rstyle.models.jam import jam
from rstyle.models.meta_stepwise import meta_stepwise
from rstyle.models.noisesh import noisesh
from rstyle.models.qgcomp import qgcomp
from rstyle.models.risk_by_percentile import risk_by_percentile
from rstyle.models.wqs import wqs
from rstyle.models.xrnet import tune_xrnet, xrnet
from rstyle.models.xtune import xtune, xtune_mjam
from rstyle.prepare.covariates import covariates
from rstyle.prepare.genotypes import geno_freq, make_inter, make_main
from rstyle.prepare.outcomes import sim_eta, sim_out, sim_y
from rstyle.prepare.predictors import sim_x
from rstyle.priors.distributions import De, Student, mde, mt
from rstyle.priors.penalties import define_enet, define_lasso, define_penalty, define_ridge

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
    "auc_cox",
    "bcoxph",
    "bglm",
    "bhrm",
    "binomial",
    "bmlasso",
    "bpolr",
    "covariates",
    "cv_bmlasso",
    "cv_glmnet",
    "define_enet",
    "define_lasso",
    "define_penalty",
    "define_ridge",
    "emshs",
    "frr_explained",
    "gaussian",
    "geno_freq",
    "glmnet",
    "harmonize",
    "inverse_gaussian",
    "jam",
    "ld_prune",
    "make_inter",
    "make_main",
    "mbglm",
    "mc_adj",
    "mde",
    "measure_cox",
    "measure_polr",
    "meta_analysis",
    "meta_stepwise",
    "model_matrix",
    "mt",
    "noisesh",
    "pe_cox",
    "poisson",
    "polygenic_score",
    "qgcomp",
    "quasibinomial",
    "quasipoisson",
    "read_plink",
    "read_sumstats",
    "risk_by_percentile",
    "sim_eta",
    "sim_out",
    "sim_x",
    "sim_y",
    "surv_curves",
    "tune_xrnet",
    "wqs",
    "xrnet",
    "xtune",
    "xtune_mjam",
]
