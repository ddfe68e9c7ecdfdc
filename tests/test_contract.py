"""What every fit promises. A new model joins by adding an entry to MODELS."""

import pickle
from dataclasses import dataclass, field
from inspect import signature

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.text import Text
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import rstyle as rs
from tests.simulate import study

RIGHT = "x1 + x2 + scale(x3) + site"
HOSTILE = r"<script>$\bad{$"

EXTERNAL = pd.Series(
    {f"x{j}": j % 3 for j in range(1, 401)} | {"scale(x3)": 1, "site": 0, "scale(rare)": 1}
)


@dataclass
class Model:
    """`point` picks one point of a path. A `sparse` model's summary leaves out its zeros."""

    function: object
    response: str
    arguments: dict = field(default_factory=dict)
    point: dict = field(default_factory=dict)
    sparse: bool = False

    def fit(self, data, right=RIGHT, **more):
        return self.function(f"{self.response} ~ {right}", data, **self.arguments | more)

    def coef(self, fit):
        return fit.coef(**self.point)

    def tidy(self, fit):
        return fit.tidy(**self.point)

    def predict(self, fit, *newdata):
        return fit.predict(*newdata, **self.point)


def penalized(function, response, point=None, **arguments):
    if function in (rs.xrnet, rs.tune_xrnet):
        arguments["external"] = pd.concat([EXTERNAL, pd.Series({HOSTILE: 1})])
    if function in (rs.cv_glmnet, rs.cv_bmlasso, rs.tune_xrnet):
        arguments |= {"nfolds": 3, "seed": 0}
    return Model(function, response, arguments, point or {}, sparse=True)


MODELS = {
    "bglm gaussian": Model(rs.bglm, "y", {"weights": "w"}),
    "bglm binomial mde": Model(rs.bglm, "case", {"family": "binomial", "prior": rs.mde(s0=0.1)}),
    "bglm NegBin De": Model(rs.bglm, "count", {"family": "NegBin", "prior": rs.De(0, 0.05)}),
    "bcoxph": Model(rs.bcoxph, "Surv(time, status)", {"ties": "efron"}),
    "bcoxph start-stop mde": Model(rs.bcoxph, "Surv(start, time, status)", {"prior": rs.mde()}),
    "bcoxph robust": Model(rs.bcoxph, "Surv(time, status)", {"weights": "w", "robust": True}),
    "bpolr": Model(rs.bpolr, "grade", {"weights": "w"}),
    "bpolr probit De": Model(rs.bpolr, "grade", {"method": "probit", "prior": rs.De(0, 0.1)}),
    "glmnet": penalized(rs.glmnet, "y", {"s": 0.03}, weights="w"),
    "glmnet cox": penalized(rs.glmnet, "Surv(time, status)", family="cox", lambda_=0.02),
    "glmnet multinomial": penalized(
        rs.glmnet, "grade", {"s": 0.02}, family="multinomial", nlambda=9
    ),
    "cv_glmnet": penalized(rs.cv_glmnet, "case", family="binomial", nlambda=9),
    "bmlasso": penalized(rs.bmlasso, "y", weights="w"),
    "bmlasso cox": penalized(rs.bmlasso, "Surv(time, status)", family="cox"),
    "cv_bmlasso": penalized(rs.cv_bmlasso, "count", family="poisson", s0=[0.01, 0.03]),
    "xrnet": penalized(
        rs.xrnet, "y", {"p": 0.05, "pext": 0.1}, penalty_main=rs.define_lasso(5, 0.1)
    ),
    "tune_xrnet": penalized(
        rs.tune_xrnet, "case", family="binomial", penalty_main=rs.define_ridge(4)
    ),
}


@pytest.fixture(params=MODELS.values(), ids=MODELS)
def model(request):
    return request.param


def assert_same(one, other):
    (assert_frame_equal if one.ndim == 2 else assert_series_equal)(one, other, rtol=1e-6, atol=1e-8)


def test_tables_are_labelled(model, data):
    fit = model.fit(data)
    assert fit.converged
    assert_array_equal(model.tidy(fit).estimate, np.ravel(model.coef(fit), order="F"))
    assert list(model.tidy(fit).index.unique(-1)) == list(model.coef(fit).index)
    assert {"estimate", "std_error", "statistic", "p_value"} <= set(model.tidy(fit))
    assert fit.glance().shape[0] == 1
    assert fit.glance().nobs.item() == len(data)


def test_summary_prints_and_exposes_its_table(model, data):
    fit = model.fit(data)
    summary = fit.summary()
    if model.sparse:
        assert all(
            str(row) in str(summary)
            for table in summary.tables.values()
            for row in table.index[[0, -1]]
        )
    else:
        assert all(name in str(summary) for name in fit.coef().index)
        assert_series_equal(summary.coefficients.estimate, fit.tidy().estimate)
    assert len(repr(fit)) < len(str(summary))


@pytest.mark.filterwarnings("ignore:NegBin's theta")
def test_wide_summary_is_short_and_counts_the_rest(model):
    fit = model.fit(study(p=400), "x1 + " + " + ".join(f"x{j}" for j in range(2, 401)))
    assert len(str(fit.summary()).splitlines()) < 70
    is_long = any(len(table) > 50 for table in fit.summary().tables.values())
    assert ("more rows" in str(fit.summary())) == (is_long or not model.sparse)
    assert len(repr(fit).splitlines()) < 25


def test_user_text_stays_text(model, data):
    fit = model.fit(data.rename(columns={"x1": HOSTILE}), "`<script>$\\\\bad{$` + site")
    html = fit.summary()._repr_html_()
    assert "<script>" not in html
    assert "&lt;script&gt;" in html
    fit = getattr(fit, "glmnet_fit", getattr(fit, "fitted_model", getattr(fit, "fit", fit)))
    axes = fit.plot(
        **{"show_all_vars": True} if "show_all_vars" in signature(fit.plot).parameters else {}
    )
    axes.figure.canvas.draw()
    assert any("<script>" in text.get_text() for text in axes.figure.findobj(Text))


def test_plots_label_their_axes_and_accept_axes(model, data):
    fit = model.fit(data)
    for result in (fit, fit.cv(nfolds=3, seed=1)):
        axes = result.plot()
        assert isinstance(axes, Axes)
        assert axes.get_xlabel()
        assert axes.get_ylabel()
        given = pyplot.subplots()[1]
        assert result.plot(ax=given) is given


def test_predict_matches_by_label(model, data):
    fit = model.fit(data)
    everything = model.predict(fit, data)
    assert_same(everything, model.predict(fit))
    assert_same(model.predict(fit, data.iloc[[7]]), everything.iloc[[7]])
    assert_same(model.predict(fit, data.iloc[::-1, ::-1]), everything.iloc[::-1])
    assert model.predict(fit, data.iloc[:0]).empty


def test_predict_keeps_incomplete_rows(model, data):
    new = data.head(3).assign(x1=[np.nan, 1, 1], site=["west", None, "west"])
    assert pd.DataFrame(model.predict(model.fit(data), new)).isna().all(axis=1).tolist() == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: pl.from_pandas(frame),
        lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.iloc[::-1, ::-1],
        lambda frame: frame.reindex([*frame.index, "empty row"]),
    ],
    ids=["polars", "arrow", "dict", "nullable", "arrow dtypes", "objects", "reversed", "empty row"],
)
def test_the_form_of_the_data_changes_nothing(model, data, convert):
    # Random folds would follow the order of the rows.
    folds = (
        {"foldid": pd.Series(np.arange(len(data)) % 3, data.index)}
        if "nfolds" in model.arguments
        else {}
    )
    assert_same(model.tidy(model.fit(convert(data), **folds)), model.tidy(model.fit(data, **folds)))


def test_nothing_of_the_callers_changes(model, data):
    before, settings = data.copy(deep=True), dict(matplotlib.rcParams)
    state = np.random.get_state()[1].copy(), np.geterr()  # noqa: NPY002
    fit = model.fit(data)
    fit.summary(), fit.plot(), model.predict(fit, data), fit.cv(nfolds=3).plot()
    assert_frame_equal(data, before)
    assert dict(matplotlib.rcParams) == settings
    assert np.array_equal(np.random.get_state()[1], state[0])  # noqa: NPY002
    assert np.geterr() == state[1]


def test_later_changes_do_not_reach_the_fit(model, data):
    fit = model.fit(data)
    table, measures = model.tidy(fit), fit.cv(nfolds=3, seed=1).measures
    data.loc[:, ["x1", "x3", "y"]] = 0.0
    coef = model.coef(fit)
    coef.iloc[:] = 0
    model.tidy(fit).index.names = ["renamed", "too"][: table.index.nlevels]
    assert_same(model.tidy(fit), table)
    assert_same(fit.cv(nfolds=3, seed=1).measures, measures)
    assert_same(model.tidy(fit.update()), table)


def test_pickles(model, data):
    fit = model.fit(data)
    copy = pickle.loads(pickle.dumps(fit))
    assert str(copy.summary()) == str(fit.summary())
    assert_same(model.predict(copy, data), model.predict(fit, data))
    assert_same(model.coef(copy.update(". ~ . - x2")), model.coef(fit.update(". ~ . - x2")))
    assert_same(pickle.loads(pickle.dumps(copy.cv(seed=1))).measures, fit.cv(seed=1).measures)


def test_update(model, data):
    fit = model.fit(data, "x1 + site")
    assert_same(model.coef(fit.update(". ~ . + x2 - site")), model.coef(model.fit(data, "x1 + x2")))
    assert_same(
        model.coef(fit.update(data=data[:90])), model.coef(model.fit(data[:90], "x1 + site"))
    )
    with pytest.raises(rs.ArgumentError, match="wieghts"):
        fit.update(wieghts="w")


def test_cv_ignores_n_jobs_and_follows_the_seed(model, data):
    fit = model.fit(data)
    one, several = (fit.cv(nfolds=4, ncv=2, seed=3, n_jobs=jobs) for jobs in (1, 3))
    assert one.measures.equals(several.measures)
    assert one.predictions.equals(several.predictions)
    assert one.measures.equals(fit.cv(foldid=one.foldid).measures)
    assert not one.foldid.equals(fit.cv(nfolds=4, ncv=2, seed=4).foldid)
    assert one.predictions.index.equals(data.index)
    assert "deviance" in one.measures
    assert "4 folds" in str(one.summary())


def test_cv_survives_a_level_and_a_column_that_one_fold_holds(model, data):
    data = data.assign(rare=np.arange(len(data)) == 0, site=["east", *data.site[1:]])
    cv = model.fit(data, "x1 + site + scale(rare)").cv(nfolds=3, seed=1)
    assert np.isfinite(cv.measures).all()


def test_warns_when_it_does_not_converge(model, data):
    with pytest.warns(rs.ConvergenceWarning, match="converge") as seen:
        fit = model.fit(data, maxit=1)
    assert not fit.converged
    assert seen[0].filename == __file__
    with pytest.warns(rs.ConvergenceWarning) as seen:
        assert not fit.cv(nfolds=3, n_jobs=2).converged
    assert any("3 of 3 folds" in str(warning.message) for warning in seen)


def test_bad_input_names_the_column_and_changes_nothing(model, data):
    data.loc["id3", "x2"] = np.inf
    before = data.copy(deep=True)
    with pytest.raises(rs.DataError, match="x2"):
        model.fit(data)
    assert_frame_equal(data, before)
    with pytest.raises(rs.DataError, match="x1"):
        model.predict(model.fit(data, "x1 + site"), pd.DataFrame({"site": ["west"]}))
