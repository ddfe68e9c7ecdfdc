import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import rstyle as rs


@pytest.fixture
def counts(data):
    rng = np.random.default_rng(2)
    mean = np.exp(1 + np.outer(data.x1, np.linspace(-1, 1, 90)))
    return pd.DataFrame(rng.negative_binomial(1, 1 / (1 + mean)), data.index).add_prefix("taxon ")


@pytest.mark.parametrize(
    "options",
    [{}, {"family": "gaussian", "prior": rs.mde()}, {"prior": rs.Student(scale=np.inf)}],
)
def test_each_response_equals_its_own_bglm(options, data, counts):
    data = data.assign(twice=2 * data.x1, x2=data.x2.mask(data.index == "id5"))
    counts = counts.iloc[:, :4].astype(float)
    counts.iloc[3, 1] = np.nan
    formula = "~ x1 + x2 + twice + site + offset(log(w))"
    many = rs.mbglm(formula, data, y=counts, **options)
    options = {"family": "NegBin", "prior": rs.Student(0, 1)} | options
    for name in counts:
        alone = rs.bglm(f"`{name}` {formula}", data.join(counts), **options).tidy()
        assert_allclose(
            many.tidy().loc[name].drop(columns="p_adj"), alone[1:], rtol=1e-6, atol=1e-9
        )
        assert_frame_equal(many.fits[name].tidy(), alone)


def test_rows_are_matched_by_label_and_n_jobs_changes_nothing(data, counts):
    one = rs.mbglm("~ x1 + site", data, y=counts, n_jobs=1)
    assert one.tidy().equals(rs.mbglm("~ x1 + site", data, y=counts[::-1], n_jobs=3).tidy())
    assert pickle.loads(pickle.dumps(one)).fits["taxon 3"].coef().equals(one.fits["taxon 3"].coef())
    assert one.update("~ . - site").coef().shape == (90, 2)


def test_skips_responses_that_fail(data, counts):
    y = counts.iloc[:, :2].assign(negative=-1, text="a", empty=0)
    with pytest.warns(rs.DataWarning, match="'text', 'negative'"):
        many = rs.mbglm("~ x1", data, y=y)
    assert many.responses == list(many.fits) == ["taxon 0", "taxon 1"]
    assert "1 under min_p, 2 failed" in str(many.summary())


def test_plot_names_the_discoveries(data, counts):
    many = rs.mbglm("~ x1 + site", data, y=counts.iloc[:, ::9])
    adjusted = many.tidy().xs("x1", level=1).p_adj
    labels = [label.get_text() for label in many.plot("x1").get_yticklabels()]
    assert labels == list(adjusted.index[adjusted < 0.05])
    with pytest.raises(rs.ArgumentError, match="one coefficient"):
        many.plot("site")


def test_bad_input(data, counts):
    with pytest.raises(rs.DataError, match="rows"):
        rs.mbglm("~ x1", data, y=counts.T)
    with pytest.raises(rs.FormulaError, match="one-sided"):
        rs.mbglm("y ~ x1", data, y=counts)
    with pytest.raises(rs.DataError, match="min_p"):
        rs.mbglm("~ x1", data, y=counts, min_p=0.99)
    with pytest.raises(rs.DataError, match="No response"):
        rs.mbglm("~ x1", data, y=-counts)
