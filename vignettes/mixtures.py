"""
Do metals in pregnancy lower birth weight?
==========================================

Pollutants come together, so we ask what the whole mixture does, which of its parts matter, and what
a clean-up would gain. The cohort is simulated, so the answers can be checked: lead and cadmium
lower birth weight, more so together, and selenium raises it. Then we rerun the simulations in
chapter 2 of Jingxuan He's thesis.
"""

# %%
# Six skewed, correlated blood levels. Smokers have more of each, and lighter babies.
import numpy as np
import pandas as pd
from matplotlib import pyplot

import rstyle as rs

rng = np.random.default_rng(1)


def correlated(n, p, correlation):
    shared, own = rng.normal(size=(n, 1)), rng.normal(size=(n, p))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


n, metals = 1500, ["lead", "cadmium", "mercury", "arsenic", "manganese", "selenium"]
smokes, age = rng.random(n) < 0.2, rng.normal(29, 5, n)
logs = pd.DataFrame(correlated(n, 6, 0.6) + 0.5 * smokes[:, None], columns=metals)
effect = -120 * logs.lead - 90 * logs.cadmium - 50 * logs.lead * logs.cadmium + 80 * logs.selenium
grams = 3350 + effect - 150 * smokes + 4 * (age - 29) + rng.normal(0, 420, n)
cohort = (2**logs).assign(grams=grams, low=grams < 2500, smokes=smokes, age=age)
print(cohort[metals].corr("spearman").round(2), end="\n\n")

# %%
# Each metal enters by its doublings, and any pair may interact. psi is the effect of moving every
# metal from its lower to its upper quartile.
doublings, adjusted = " + ".join(f"log2({metal})" for metal in metals), "~ age + smokes"
fit = rs.bhrm(
    f"grams ~ ({doublings})^2",
    cohort,
    unpenalized=adjusted,
    selection=True,
    profiles=cohort[metals].quantile([0.25, 0.75]),
    seed=1,
)
print(fit.summary(), end="\n\n")

# %%
# The three active metals are found. The data are sure of an interaction, but not of lead's partner
# in it, since the metals are correlated. psi averages over that doubt.
#
# What if lead and cadmium were capped at their medians? For low birth weight, the same question
# gives a risk difference and a risk ratio.
caps = cohort[["lead", "cadmium"]].median()


def capped(frame):
    return frame.assign(**frame[caps.index].clip(upper=caps, axis=1))


risk = fit.update("low ~ .", family="binomial")
shown = ["estimate", "conf_low", "conf_high"]
print("Grams gained:", fit.gcomp(None, capped).loc["difference", shown].round().to_dict())
print(risk.gcomp(None, capped)[[*shown, "rhat", "ess"]].round(3), end="\n\n")

# %%
# On quartile scores, all three methods estimate the effect of one more quartile of everything. wqs
# assumes that all effects have one sign, so its weights cannot show selenium's benefit.
mains = f"grams ~ {' + '.join(metals)}"
fits = {
    "bhrm": rs.bhrm(mains, cohort, unpenalized=adjusted, quantiles=4, selection=True, seed=1),
    "qgcomp": rs.qgcomp(mains, cohort, unpenalized=adjusted),
    "wqs": rs.wqs(mains, cohort, unpenalized=adjusted, b1_pos=False, seed=1),
}
comparison = pd.DataFrame({name: one.psi[shown] for name, one in fits.items()}).T
comparison["cv_rmse"] = [one.cv(nfolds=5, seed=1).measures["mse"] ** 0.5 for one in fits.values()]
print(comparison.round(1), end="\n\n")

figure, axes = pyplot.subplots(2, 2, figsize=(13, 9), height_ratios=[2, 1], layout="constrained")
fit.plot(axes[0, 0]).set_title("bhrm: grams for each doubling")
risk.plot(axes[0, 1], type="response").set_title("bhrm: low birth weight")
fits["qgcomp"].plot(axes[1, 0]).set_title("qgcomp")
fits["wqs"].plot(axes[1, 1]).set_title("wqs")
figure.savefig("mixtures_cohort.png", dpi=150)

# %%
# The thesis's Table 2.2: 200 people, five exposures that correlate 0.9 and are scored by quartile,
# g = 99, and 100 replicates. Each entry is a true value, and the published mean and sd.
TABLE_2_2 = {
    "1a": {"x1": (0, -0.001, 0.005), "x2": (0, 0.001, 0.018), "psi": (0, 0.001, 0.027)},
    "2a": {"x1": (2, 1.943, 0.114), "x2": (1, 0.974, 0.119), "psi": (3, 2.908, 0.066)},
    "3a": {"x1": (1, 0.987, 0.105), "x2": (-1, -0.989, 0.102), "psi": (0, -0.006, 0.057)},
    "4a": {"x1": (0, 0.016, 0.150), "x2": (0, 0.004, 0.134)}
    | {"x1:x2": (1, 0.994, 0.055), "psi": (3, 2.999, 0.073)},
    "5a": {"x1": (2, 1.655, 0.151), "x2": (1, 0.643, 0.160)}
    | {"x1:x2": (1, 1.207, 0.065), "psi": (6, 5.928, 0.059)},
    "6a": {"x1": (1, 0.968, 0.126), "x2": (-1, -0.965, 0.158)}
    | {"x1:x2": (1, 0.998, 0.064), "psi": (3, 2.995, 0.062)},
}


def replicates(published, p):
    """Yield each simulated study, and its fit."""
    truth = {name: entry[0] for name, entry in published.items()}
    formula = "y ~ .^2" if "x1:x2" in truth else "y ~ ."
    for _ in range(100):
        quartiles = correlated(200, p, 0.9).argsort(axis=0).argsort(axis=0) // 50
        x = pd.DataFrame(quartiles, columns=[f"x{j + 1}" for j in range(p)])
        mean = truth["x1"] * x.x1 + truth["x2"] * x.x2 + truth.get("x1:x2", 0) * x.x1 * x.x2
        study = x.assign(y=mean + rng.normal(size=200))
        options = {"g": 99, "selection": True, "profiles": (1, 2), "seed": rng}
        yield study, rs.bhrm(formula, study, **options)


def estimates(fitted):
    return pd.DataFrame([{**one.coef(), "psi": one.psi["estimate"]} for _, one in fitted])


def beside(published, ours):
    table = pd.DataFrame(published, index=["truth", "thesis", "thesis_sd"]).T
    return table.assign(rstyle=ours.mean(), rstyle_sd=ours.std())


table = pd.concat({k: beside(v, estimates(replicates(v, 5))) for k, v in TABLE_2_2.items()})
print("Table 2.2", table.round(3), sep="\n", end="\n\n")

# %%
# We expect w = 0.99 times the truth. The thesis is further off in 2a and 5a, because its prior is
# not centred, and shrinks the main effects but not their product.
#
# Table 2.3 has 100 exposures, two of them active. The thesis counts those that pass a Wald test.
TABLE_2_3 = {"x1": (1, 0.976, 0.202), "x2": (-1, -0.988, 0.206), "psi": (0, 0.001, 0.075)}
wide = list(replicates(TABLE_2_3, 100))
ours = estimates(wide)
wide_table, others = beside(TABLE_2_3, ours), ours.loc[:, "x3":"x100"].to_numpy()
wide_table.loc["the others"] = 0, 0.001, 0.075, others.mean(), others.std()
print("Table 2.3", wide_table.round(3), sep="\n")
flat = rs.Student(scale=np.inf)
tested = [(one, rs.bglm("y ~ .", study, prior=flat)) for study, one in wide]
passed = np.mean([[(f.tidy().p_value.iloc[1:] < 0.05).sum() for f in pair] for pair in tested], 0)
print(f"Pass a Wald test: {passed[0]:.2f} (thesis 2.13); least squares {passed[1]:.2f} (6.76)")

table = pd.concat([table, pd.concat({"100 exposures": wide_table})])
figure, panel = pyplot.subplots(figsize=(7, 8), layout="constrained")
rows = np.arange(len(table))
for source, shift, colour in [("thesis", -0.17, "#D55E00"), ("rstyle", 0.17, "#0072B2")]:
    bias, sd = table[source] - table.truth, table[f"{source}_sd"]
    panel.errorbar(bias, rows + shift, xerr=sd, fmt="o", ms=4, color=colour, label=source)
panel.axvline(0, color="grey", linestyle="--", linewidth=0.8)
panel.set_yticks(rows, [": ".join(key) for key in table.index])
panel.set(xlabel="Mean estimate less the truth, with the sd over replicates", ylim=(len(rows), -1))
panel.legend(frameon=False)
figure.savefig("mixtures_thesis.png", dpi=150)
