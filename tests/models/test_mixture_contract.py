"""What every fit promises, for bhrm, qgcomp and wqs."""

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot

import rstyle as rs
from tests import test_contract as contract
from tests.simulate import study, terms
from tests.test_contract import (  # noqa: F401
    Model,
    assert_same,
    test_bad_input_names_the_column_and_changes_nothing,
    test_cv_ignores_n_jobs_and_follows_the_seed,
    test_later_changes_do_not_reach_the_fit,
    test_nothing_of_the_callers_changes,
    test_pickles,
    test_plots_label_their_axes_and_accept_axes,
    test_predict_keeps_incomplete_rows,
    test_predict_matches_by_label,
    test_summary_prints_and_exposes_its_table,
    test_the_form_of_the_data_changes_nothing,
    test_user_text_stays_text,
)


class Wqs(Model):
    """Takes the terms that are no exposures as covariates, and splits the rows by their values."""

    def fit(self, data, right=contract.RIGHT, **more):
        covariates = [term for term in right.split(" + ") if term in ("site", "scale(rare)")]
        more["unpenalized"] = f"~ {' + '.join(covariates or ['1'])}"
        return super().fit(data, right, validation="x6 > 0", **more)


SAMPLED = {"selection": True, "draws": 300, "burnin": 50, "seed": 1}
MODELS = {
    "bhrm": Model(rs.bhrm, "y", {"weights": "w", "selection": True, "seed": 1}),
    "bhrm quantiles": Model(rs.bhrm, "y", {"quantiles": 4, "selection": True, "seed": 1}),
    "bhrm mcmc": Model(rs.bhrm, "y", SAMPLED | {"method": "mcmc"}),
    "bhrm binomial": Model(rs.bhrm, "case", SAMPLED | {"family": "binomial"}),
    "qgcomp": Model(rs.qgcomp, "y", {"weights": "w"}),
    "qgcomp binomial": Model(rs.qgcomp, "case", {"family": "binomial"}),
    "wqs": Wqs(rs.wqs, "y", {"b": 0}),
}


@pytest.fixture(params=MODELS)
def model(request):
    if request.param == "bhrm binomial" and "reversed" in request.node.name:
        pytest.skip("Each row takes its own random draws, so their order is part of the seed.")
    return MODELS[request.param]


def all_but(*prefixes):
    chosen = {name: model for name, model in MODELS.items() if not name.startswith(prefixes)}
    return pytest.mark.parametrize("model", chosen.values(), ids=chosen)


@all_but("wqs")
def test_tables_and_update(model, data):
    contract.test_tables_are_labelled(model, data)
    contract.test_update(model, data)


def test_wqs_counts_its_validation_rows_and_updates(data):
    fit = MODELS["wqs"].fit(data, "x1 + x2 + site")
    assert fit.converged
    assert list(fit.tidy().index) == ["(Intercept)", "wqs", "sitesouth", "sitewest"]
    assert fit.glance().nobs.item() == (data.x6 > 0).sum()
    assert_same(fit.update(". ~ . - x2").coef(), MODELS["wqs"].fit(data, "x1 + site").coef())


@all_but("qgcomp")
def test_wide_summary(model):
    contract.test_wide_summary_is_short_and_counts_the_rest(model)


def test_qgcomp_refuses_wide_data_and_shortens_a_long_summary():
    with pytest.raises(rs.DataError, match="selection=True"):
        rs.qgcomp(f"y ~ {terms(400)}", study(p=400))
    summary = str(rs.qgcomp(f"y ~ {terms(400)}", study(500, 400)).summary())
    assert len(summary.splitlines()) < 70
    assert "more rows" in summary


@all_but("qgcomp binomial")
def test_rare_levels(model, data):
    contract.test_cv_survives_a_level_and_a_column_that_one_fold_holds(model, data)


@pytest.mark.parametrize(
    "model", [MODELS["qgcomp binomial"], Wqs(rs.wqs, "case", {"b": 0, "family": "binomial"})]
)
def test_comparators_warn_of_separation(model, data):
    data = data.assign(case=data.x1 > data.x1.median())
    with pytest.warns(rs.ConvergenceWarning, match="separation"):
        fit = model.fit(data, "x1")
    assert not fit.converged
    with pytest.warns(rs.ConvergenceWarning, match="of 3 folds"):
        assert not fit.cv(nfolds=3, seed=1).converged


@all_but("wqs")
def test_a_function_sees_any_form_of_the_data(model, data):
    def lowered(frame):
        return frame.assign(x1=np.minimum(frame.x1, frame.w), site="west")

    table = model.fit(data).gcomp(None, lowered)
    for other in (pl.from_pandas(data), data.convert_dtypes(), data.to_dict("list")):
        assert_same(model.fit(other).gcomp(None, lowered), table)


@all_but("qgcomp", "wqs")
@pytest.mark.parametrize(
    "options", [{"type": "trace"}, {"type": "response"}, {"type": "trace", "vars": ["site", "psi"]}]
)
def test_other_plots(model, data, options):
    fit, given = model.fit(data), pyplot.subplots()[1]
    assert fit.plot(**options).get_xlabel()
    assert fit.plot(given, **options) is given
    assert given.get_ylabel()
