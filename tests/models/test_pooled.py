"""meta_stepwise and risk_by_percentile, which fit each study and pool."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from pandas.testing import assert_frame_equal, assert_series_equal
from statsmodels.genmod.families import Binomial

import rstyle as rs


def cohort(seed, n=1500):
    """`tag` sums the two causal SNPs, so that it enters first and is needless in the end."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.binomial(2, 0.3, (n, 3)), columns=["a", "b", "noise"], dtype=float)
    people["tag"] = (people.a + people.b) / 2 + rng.normal(0, 0.25, n)
    people["age"], people["site"] = rng.normal(size=n), rng.choice(["east", "west"], n)
    people["case"] = 1 * (rng.logistic(size=n) < people.a + people.b + people.age / 2 - 1.5)
    return people


@pytest.fixture
def studies():
    return {"north": cohort(1), "south": cohort(2)}


def select(studies, formula="case ~ .", **more):
    return rs.meta_stepwise(formula, studies, unpenalized="~ age + site", p_enter=1e-4, **more)


def pooled(formula, frames, term):
    fits = [smf.glm(formula, frame, family=Binomial()).fit(tol=1e-12) for frame in frames]
    b, se = np.array([[fit.params[term], fit.bse[term]] for fit in fits]).T
    return [np.average(b, weights=se**-2), np.sum(se**-2) ** -0.5]


def assert_effect(table, name, expected):
    np.testing.assert_allclose(
        table.loc[name, ["estimate", "std_error"]].tolist(), expected, rtol=1e-5
    )


def test_a_snp_leaves_once_others_explain_it(studies):
    fit = select(studies)
    assert fit.steps.action.tolist() == ["add", "add", "add", "remove"]
    assert fit.steps.snp[[0, 3]].tolist() == ["tag", "tag"]
    assert_effect(fit.tidy(), "a", pooled("case ~ age + site + a + b", studies.values(), "a"))


def test_a_model_that_recurs_ends_the_search(studies):
    fit = select(studies, p_remove=1e-300)
    assert fit.steps.action.tolist() == ["add", "remove"]
    assert fit.selected == []
    assert fit.predict(studies["north"]).eq(0).all()
    assert "Selected 0 of 4" in str(fit.summary())
    fit.plot()


@pytest.mark.parametrize(
    "spoil", [lambda d: d.drop(columns="b"), lambda d: d.assign(b=1), lambda d: d.assign(b=d.age)]
)
def test_a_study_without_information_on_a_snp_has_no_weight_for_it(studies, spoil):
    table = select(studies | {"south": spoil(studies["south"])}, "case ~ a + b").tidy()
    assert table.studies.to_dict() == {"a": 2, "b": 1}
    assert_effect(table, "b", pooled("case ~ age + site + a + b", [studies["north"]], "b"))


def test_missing_dosages_are_filled_but_missing_covariates_drop_rows(studies):
    north = studies["north"]
    north.loc[:200, "a"], north.loc[190:220, "age"] = np.nan, np.nan
    filled = north.fillna({"a": north.a.mean()}).dropna()
    fit = select(north, "case ~ a")
    assert fit.nobs == len(filled)
    assert_effect(fit.tidy(), "a", pooled("case ~ age + site + a", [filled], "a"))


@pytest.mark.parametrize("site", ["aaa", "zzz"])
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.PerfectSeparationWarning")
def test_a_site_without_cases_does_not_cost_the_study(studies, site):
    north = studies["north"]
    north.loc[:30, ["site", "case"]] = site, 0
    fit = select(north, "case ~ a + b")
    assert_effect(fit.tidy(), "b", pooled("case ~ age + site + a + b", [north[31:]], "b"))
    risk = [rs.risk_by_percentile("case ~ tag", north, unpenalized="~ site", breaks=[50])]
    high = north.assign(high=1 * (north.tag > north.tag[north.case == 0].median()))[31:]
    assert_effect(risk[0], "50-100%", pooled("case ~ site + high", [high], "high"))


def test_a_study_that_cannot_be_fitted_is_named(studies):
    studies["south"]["age"] = studies["south"].case
    with pytest.warns(rs.ConvergenceWarning, match="'south'"):
        fit = select(studies, "case ~ a")
    assert not fit.converged
    assert fit.tidy().studies.tolist() == [1]


def test_the_result_is_a_finished_object(studies):
    hostile = {"a": r"<b>8:1:A:G$\x{$"}
    studies = {key: frame.rename(columns=hostile) for key, frame in studies.items()}
    fit = pickle.loads(pickle.dumps(select(studies)))
    assert hostile["a"] in fit.selected
    assert "<b>" not in fit.summary()._repr_html_()
    fit.plot().figure.canvas.draw()
    new = studies["south"].iloc[::-1, ::-1]
    assert_series_equal(fit.predict(new), rs.polygenic_score(new, fit.coef()))
    assert_frame_equal(fit.update(n_jobs=2).tidy(), fit.tidy())
    assert fit.update(". ~ . - b - tag").selected == [hostile["a"]]
    others = {key: pl.from_pandas(frame.iloc[:, ::-1]) for key, frame in studies.items()}
    assert_series_equal(select(others).coef().sort_index(), fit.coef().sort_index())


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("case ~ a + rs9", {}, "'rs9'"),
        ("case ~ a:b", {}, "'a:b'"),
        ("case ~ .", {"note": "text"}, "'south'.*'note'.*unpenalized"),
        ("case ~ .", {"case": lambda d: d.case + 1}, "'south'.*binary.*'1', '2'"),
        ("case ~ .", {"case": lambda d: d.case.map({0: "control", 1: "case"})}, "first level"),
    ],
)
def test_bad_input(studies, formula, change, message):
    with pytest.raises(rs.RstyleError, match=message):
        select(studies | {"south": studies["south"].assign(**change)}, formula)


def test_categories_are_closed_on_the_right_and_an_empty_one_is_nan(studies):
    north = studies["north"]
    with pytest.warns(rs.DataWarning, match="'10-20%'"):
        risk = rs.risk_by_percentile("case ~ a", north, breaks=[10, 20, 90], reference=10)
    counts = pd.crosstab(north.a, north.case).to_numpy()
    assert risk.cases.tolist() == [counts[0, 1], 0, *counts[1:, 1]]
    assert risk.p_value.isna().tolist() == [True, True, False, False]
    odds = counts[:, 1] / counts[:, 0]
    np.testing.assert_allclose(risk.odds_ratio, np.insert(odds / odds[0], 1, np.nan))
    half_width = 1.959964 * np.sqrt(np.sum(1 / counts[[0, 2]]))
    assert risk.conf_high.iloc[3] == pytest.approx(odds[2] / odds[0] * np.exp(half_width))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("case ~ tag + age", {}, "one numeric score"),
        ("a ~ tag", {}, "binary"),
        ("case ~ tag", {"breaks": [50, 20]}, "increase"),
        ("case ~ tag", {"breaks": [0, 50]}, "strictly between"),
    ],
)
def test_bad_percentiles(studies, formula, options, message):
    with pytest.raises(rs.RstyleError, match=message):
        rs.risk_by_percentile(formula, studies, **options)
