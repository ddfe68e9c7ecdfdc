import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

import rstyle as rs


def one_snp(b, se):
    return {j: {"snp": ["a"], "beta": [b[j]], "se": [se[j]]} for j in range(len(b))}


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 8))
def test_agrees_with_statsmodels_and_a_fine_grid(seed, k):
    rng = np.random.default_rng(seed)
    se = np.exp(rng.normal(-3, 1, k))
    b = rng.normal(0.05, se + rng.choice([0, 0.2]))
    fixed, dl, he = (
        rs.meta_analysis(one_snp(b, se), method=m).iloc[0] for m in ("fixed", "dl", "han_eskin")
    )
    with np.errstate(invalid="ignore"):
        peer = combine_effects(b, se**2, method_re="dl")
    np.testing.assert_allclose(
        [fixed.beta, fixed.se, fixed.q, dl.tau2],
        [peer.mean_effect_fe, peer.sd_eff_w_fe, peer.q, max(peer.tau2, 0)],
    )
    v = se**2 + np.append(0, np.geomspace(1e-9, 10, 20_000))[:, None]
    mean = np.average(np.broadcast_to(b, v.shape), weights=1 / v, axis=1, keepdims=True)
    best = stats.norm.logpdf(b, mean, np.sqrt(v)).sum(axis=1).max()
    ratio = 2 * (best - stats.norm.logpdf(b, 0, se).sum())
    assert he.statistic == pytest.approx(ratio, abs=1e-5)  # The spacing of that grid.


@pytest.mark.parametrize("method", ["fixed", "dl", "han_eskin"])
def test_one_study_or_none(method):
    study = {"snp": ["a", "b", "c"], "beta": [0.2, 6.0, np.nan], "se": [0.1] * 3}
    result = rs.meta_analysis({"only": study}, method=method)
    expected = -(stats.norm.logsf([2, 60, np.nan]) + np.log(2)) / np.log(10)
    np.testing.assert_allclose(result.neg_log10_p, expected)
    assert result.k.tolist() == [1, 1, 0]
    assert result[["q_p", "i2"]].isna().all(axis=None)


def test_alleles_follow_the_first_study_that_has_each_snp():
    columns = ["snp", "effect_allele", "other_allele", "beta", "se", "eaf", "n"]
    rows = {
        "x": [["a", "A", None, 1, 1, 0.1, 100]],
        "y": [["b", "C", "T", 0, 1, 0.5, 300], ["a", "G", "A", 3, 1, 0.7, 300]],
        "z": [["a", "G", None, -5, 1, np.nan, 50], ["b", "C", "G", 9, 1, 0.5, 50]],
    }
    with pytest.warns(rs.DataWarning, match=r"study 'z'.*1 mismatch \('b'\)"):
        result = rs.meta_analysis({k: pd.DataFrame(v, columns=columns) for k, v in rows.items()})
    shown = result[[*columns[:4], "n", "direction"]].to_numpy().tolist()
    assert shown == [["a", "A", "G", 1, 450, "+-+"], ["b", "C", "T", 0, 300, "?0?"]]
    np.testing.assert_allclose(result.eaf, [0.25, 0.5])


def test_bad_studies():
    study = pd.DataFrame({"snp": ["a", "a"], "beta": 1.0, "se": 1.0})
    with pytest.raises(rs.DataError, match="study 'north' repeats the SNP 'a'"):
        rs.meta_analysis({"north": study})
    with pytest.raises(rs.DataError, match="'north' has no row with both"):
        rs.meta_analysis({"north": study.assign(beta=np.nan)})
    with pytest.raises(rs.ArgumentError, match="dict of frames"):
        rs.meta_analysis(study)
