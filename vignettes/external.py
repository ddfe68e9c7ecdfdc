"""
Does knowing something about the features improve prediction?
=============================================================

Two published simulations, rerun. In the first, annotations say which methylation sites drive
epigenetic age. In the second, all that is known is that most effects are positive.
"""

# %%
# Epigenetic age (Jiqing Wu, "Prediction modeling with meta data and comparison with lasso
# regression", University of Southern California, 2021). Of 5,000 sites, 20 have the coefficient 10
# and the next 20 have 20. Two meta-features mark those blocks.
import numpy as np
import pandas as pd
from matplotlib import pyplot

import rstyle as rs

rng = np.random.default_rng(1)
sites = pd.Index([f"cg{j + 1}" for j in range(5000)])
blocks = pd.DataFrame(np.arange(5000)[:, None] // 20 == [0, 1], sites, ["weak", "strong"])


def methylation_study():
    X = np.hstack([rng.beta(2.5, 30, (1000, 2500)), rng.beta(30, 2.5, (1000, 2500))])
    age = 10 + X[:, :40] @ np.repeat([10, 20], 20) + rng.normal(size=1000)
    people = pd.DataFrame(X, columns=sites).assign(age=age)
    return people[:670], people[670:]


errors = []
for _ in range(4):
    train, test = methylation_study()
    lasso = rs.cv_glmnet("age ~ .", train, nfolds=5, seed=1)
    grid = {"penalty_main": rs.define_lasso(8), "penalty_external": rs.define_lasso(8)}
    informed = rs.tune_xrnet("age ~ .", train, external=blocks, foldid=lasso.foldid, **grid)
    errors.append([lasso.measure(test, "lambda_min").mse, informed.measure(test).mse])
print(informed.summary(), end="\n\n")

table = {
    "test MSE": np.mean(errors, axis=0),
    "published MSE": [1.95, 1.22],
    "sites kept": [
        len(lasso.predict(s="lambda_min", type="nonzero")),
        len(informed.predict(type="nonzero")),
    ],
    "published sites": [139, 40],
}
print(pd.DataFrame(table, ["lasso", "xrnet"]).round(2), end="\n\n")

# %%
# The quantile penalty (Kan Wang, "Characterization and discovery of genetic associations",
# University of Southern California). A quantile under 0.5 penalizes positive effects less. The
# dissertation gives no effect sizes or allele frequencies, so only its direction can be compared:
# the quantile penalty gains when the effects share a sign, and costs little when they do not.
quantiles = rs.define_penalty(quantile=[0.01, *np.arange(1, 10) / 10, 0.99])


def genotype_trial(n_effects, n_positive):
    effects = np.zeros(100)
    effects[:n_effects] = np.where(np.arange(n_effects) < n_positive, 0.2, -0.2)
    X = pd.DataFrame(rng.binomial(2, 0.3, (5000, 100))).add_prefix("snp")
    people = X.assign(y=X @ effects + rng.normal(size=5000))
    tuned = rs.tune_xrnet("y ~ .", people[:1000], penalty_main=quantiles, seed=1)
    plain = tuned.update(penalty_main=rs.define_lasso())
    return tuned, [
        tuned.measure(people[1000:]).mse,
        plain.measure(people[1000:]).mse,
        tuned.opt_quantile,
    ]


published = {
    (10, 5): "1.04 / 1.04, tau 0.5",
    (50, 25): "1.12 / 1.17, tau 0.5",
    (10, 10): "1.11 / 1.26, tau 0.2 or 0.3",
    (50, 50): "63% lower, tau 0.1 or 0.2",
}
rows = {}
for (n_effects, n_positive), figures in published.items():
    fits, results = zip(*(genotype_trial(n_effects, n_positive) for _ in range(8)), strict=True)
    quantile_mse, lasso_mse, _ = np.mean(results, axis=0)
    tau = np.median(results, axis=0)[2]
    rows[f"{n_positive} of {n_effects} positive"] = quantile_mse, lasso_mse, tau, figures
print(
    pd.DataFrame(rows, ["Q1 MSE", "lasso MSE", "median tau", "published"])
    .T.infer_objects()
    .round(3)
    .to_string()
)

# %%
figure, axes = pyplot.subplots(1, 3, figsize=(15, 4.2), layout="constrained")
informed.plot(ax=axes[0])
informed.fitted_model.plot(p=informed.opt_penalty, ax=axes[1])
fits[0].plot(type="quantile", ax=axes[2])
figure.savefig("external_simulations.png", dpi=150)
