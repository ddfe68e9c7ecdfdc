"""bpolr, beside BhGLM and, with a flat prior, MASS's polr and statsmodels.

BhGLM always adds pseudo-rows, which move its estimates a little.
"""

import numpy as np

import rstyle as rs
from benchmarks.harness import Case, PythonPeer, RPeer, predictors

AS_FACTOR = "d$y <- factor(d$y)"
TIGHT, R_TIGHT = rs.Student(0, 0.05), ", prior = Student(0, 0.05)"


def ordinal_data(n, p):
    def make(rng):
        frame, eta = predictors(rng, n, p)
        return frame.assign(y=np.searchsorted([-1.5, 0, 1.5], eta + rng.logistic(size=n)))

    return make


def case(name, n, p, arguments, peers, tolerance):
    def run(d):
        return rs.bpolr("y ~ .", d, **arguments).tidy()

    title = f"bpolr{name}, {n:,} x {p}"
    return Case(title, ordinal_data(n, p), run, lambda table: table.estimate, tolerance, peers)


def bhglm(arguments, target, answer="coef(fit)"):
    call = f"bpolr(y ~ ., data = d{arguments})"
    return [RPeer("BhGLM", "BhGLM MASS", call, answer, target, AS_FACTOR)]


def statsmodels(data):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    model = OrderedModel(data.y, data.drop(columns="y"), distr="probit")
    return model.fit(method="bfgs", disp=False).params[:20]


POLR = "polr(y ~ ., d, method = 'probit', Hess = TRUE)"
CASES = [
    case("", 1000, 8, {}, bhglm("", 30), 5e-3),
    case(", tight Student", 1000, 100, {"prior": TIGHT}, bhglm(R_TIGHT, 50), 5e-3),
    case(", probit", 100_000, 20, {"method": "probit"}, bhglm(", method = 'probit'", 100), 1e-4),
    # This posterior has several modes, and BhGLM's search finds one that differs in a few effects.
    Case(
        "bpolr, tight Student, 200 x 600",
        ordinal_data(200, 600),
        lambda d: rs.bpolr("y ~ .", d, prior=TIGHT).tidy(),
        lambda table: table.estimate.quantile([0.05, 0.25, 0.5, 0.75, 0.95]),
        1e-3,
        bhglm(R_TIGHT, 30, "quantile(coef(fit), c(0.05, 0.25, 0.5, 0.75, 0.95))"),
    ),
    Case(
        "bpolr with 10-fold cv, 1,000 x 30",
        ordinal_data(1000, 30),
        lambda d: rs.bpolr("y ~ .", d).cv(foldid=np.arange(1000) % 10).measures,
        lambda measures: measures[["deviance", "mse"]],
        2e-3,
        [
            RPeer(
                "BhGLM",
                "BhGLM MASS",
                "cv.bh(bpolr(y ~ ., data = d), foldid = folds, verbose = FALSE)",
                "fit$measures[c('deviance', 'mse')]",
                60,
                f"{AS_FACTOR}; folds <- matrix(0:999 %% 10 + 1)",
            )
        ],
    ),
    case(
        ", flat prior, probit",
        100_000,
        20,
        {"method": "probit", "prior": rs.Student(scale=np.inf)},
        [
            RPeer("MASS's polr", "MASS", POLR, "coef(fit)", 2, AS_FACTOR),
            PythonPeer("statsmodels", "statsmodels", statsmodels, 2),
        ],
        1e-4,
    ),
]
