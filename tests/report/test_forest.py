from itertools import pairwise

import numpy as np
from numpy.testing import assert_allclose

import rstyle as rs
from tests.simulate import study, terms


def labels(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def test_names_the_significant_the_largest_or_all(data):
    fit = rs.bglm(f"case ~ {terms(6)}", data, family="binomial")
    table = fit.tidy()[1:]
    assert labels(fit.plot()) == list(table.index[table.p_value < 0.05])
    assert set(labels(fit.plot(threshold=3))) == set(table.estimate.abs().nlargest(3).index)
    assert labels(fit.plot(show_all_vars=True)) == list(table.index)


def test_odds_ratios_are_on_a_log_axis(data):
    fit = rs.bglm("case ~ x1", data, family="binomial")
    axes = fit.plot(OR=True)
    assert axes.get_xscale() == "log"
    assert_allclose(axes.lines[-1].get_xdata(), np.exp(fit.coef().x1))


def test_labels_never_overlap_among_thousands_of_rows():
    fit = rs.bglm(f"y ~ {terms(3000)}", study(60, 3000))
    axes = fit.plot(threshold=200)
    axes.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in axes.get_yticklabels()]
    assert len(boxes) > 20
    assert not any(one.overlaps(other) for one, other in pairwise(boxes))
