"""What jam makes of data as users have them, and what it refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import rstyle as rs
from tests import plain_jam as plain

PANEL, SUMSTATS, PEOPLE = plain.study()
LD = PANEL.corr()
VARIANTS = pd.DataFrame({"snp": PANEL.columns, "effect_allele": "A", "other_allele": "G"})


def from_panel(panel=PANEL, sumstats=SUMSTATS, formula="~ .", **options):
    return rs.jam(formula, panel, sumstats=sumstats, **options)


def from_ld(ld=LD, sumstats=SUMSTATS, **options):
    return rs.jam("~ .", sumstats=sumstats, ld=ld, **{"n_ref": 300} | options)


def assert_same(fit, expected, atol=1e-10):
    assert_allclose(fit.pip[expected.pip.index], expected.pip, atol=atol)
    assert_allclose(fit.coef()[expected.coef().index], expected.coef(), atol=atol)


@pytest.mark.parametrize(
    "sumstats",
    [
        SUMSTATS.rename(columns=str.upper),
        SUMSTATS.set_index("snp"),
        SUMSTATS.iloc[::-1, ::-1],
        SUMSTATS.reindex(range(-2, 14)),
        SUMSTATS.assign(snp=SUMSTATS.snp + " "),
        SUMSTATS.astype({"snp": "category", "beta": object}),
        SUMSTATS.convert_dtypes(),
        SUMSTATS.to_dict("list"),
        pl.from_pandas(SUMSTATS),
    ],
)
def test_the_form_of_sumstats_changes_nothing(sumstats):
    assert_same(from_panel(sumstats=sumstats), from_panel())


@pytest.mark.parametrize(
    "panel",
    [
        PANEL.astype(np.int8),
        PANEL.astype(np.float32),
        PANEL.astype(object),
        PANEL.convert_dtypes(),
        PANEL.iloc[::-1, ::-1],
        PANEL.reindex([-1, *PANEL.index, -2]),
        PANEL - PANEL.mean(),
        PANEL.to_dict("list"),
        pl.from_pandas(PANEL),
    ],
)
def test_the_form_of_the_panel_changes_nothing(panel):
    assert_same(from_panel(panel, SUMSTATS.assign(eaf=PANEL.mean().array / 2)), from_panel())


@pytest.mark.parametrize(
    "ld",
    [
        LD,
        LD.iloc[::-1],
        LD.iloc[:, ::-1],
        LD.reset_index(),
        LD.reset_index(drop=True),
        LD.reset_index().reindex(range(14)),
        LD.astype(np.float32),
        LD.astype(object),
        pl.from_pandas(LD.reset_index()),
        pl.from_pandas(LD),
    ],
)
def test_the_form_of_ld_changes_nothing(ld):
    assert_same(from_ld(ld), from_panel(), atol=1e-6)


def test_a_missing_dosage_takes_the_mean():
    gappy = PANEL.mask(np.random.default_rng(0).random(PANEL.shape) < 0.1)
    fit, filled = from_panel(gappy), gappy.fillna(gappy.mean())
    assert_same(fit, from_panel(filled))
    assert_allclose(fit.predict(gappy[:1]), filled[:1] @ fit.coef())


def test_without_genotypes_a_missing_dosage_takes_twice_eaf():
    new = PANEL[:2].assign(rs4=np.nan)
    fit = from_ld(sumstats=SUMSTATS.assign(eaf=0.3))
    assert_allclose(fit.predict(new), new.fillna(0.6) @ fit.coef())
    with pytest.raises(rs.DataError, match="rs4"):
        from_ld().predict(new)


def test_unusable_snps_are_dropped_with_their_reasons():
    panel = PANEL.assign(rs1=2, rs2=np.nan).drop(columns="rs3")
    sumstats = SUMSTATS.assign(se=SUMSTATS.se.mask(SUMSTATS.snp == "rs5")).drop(5)
    reasons = {
        "rs1": "does not vary",
        "rs2": "does not vary",
        "rs3": "not in",
        "rs5": "no beta or se",
    }
    for make, reference in {from_panel: panel, from_ld: panel.corr()}.items():
        with pytest.warns(rs.DataWarning, match="dropped"):
            fit = make(reference, sumstats)
        assert sorted(fit.dropped.index) == [*reasons, "rs6"]
        assert all(fit.dropped[snp].startswith(reason) for snp, reason in reasons.items())
        assert_same(fit, from_panel(formula="~ . - rs1 - rs2 - rs3 - rs5 - rs6"))
        assert "were dropped" in str(fit.summary())


def test_the_rest_of_a_genome_is_neither_checked_nor_missed():
    far = pd.DataFrame({"snp": ["x", "x", "y"], "se": 0.0, "chrom": [1, 1, 2], "pos": [99, 99, 5]})
    fit = from_panel(sumstats=pd.concat([SUMSTATS.assign(chrom=1, pos=range(12)), far]))
    assert fit.dropped.empty
    assert_same(fit, from_panel())
    assert fit.plot().get_xlabel() == "Position (Mb)"


@pytest.mark.parametrize("as_ld", [False, True])
def test_references_may_count_different_alleles(as_ld):
    other, statistics, _ = plain.study(1)
    alleles = {"effect_allele": "A", "other_allele": "G"}
    sumstats = {"a": SUMSTATS.assign(**alleles), "b": statistics.assign(**alleles).drop(1)}
    turned = VARIANTS.copy()
    turned.loc[[1, 3], ["effect_allele", "other_allele"]] = ["G", "A"]

    def fit(second, variants):
        if as_ld:
            return from_ld({"a": LD, "b": second.corr()}, sumstats, variants=variants)
        return from_panel({"a": PANEL, "b": second}, sumstats, variants=variants)

    recoded = fit(other.assign(rs2=2 - other.rs2, rs4=2 - other.rs4), {"a": VARIANTS, "b": turned})
    assert_same(recoded, fit(other, VARIANTS))


def test_populations_that_name_other_alleles_are_refused():
    first = SUMSTATS.assign(effect_allele="A", other_allele="G")
    second = first.copy()
    second.loc[6, ["effect_allele", "other_allele"]] = ["G", "A"]
    with pytest.raises(rs.DataError, match=r"'b'.*rs7.*variants"):
        from_panel({"a": PANEL, "b": PANEL}, {"a": first, "b": second})


def test_any_name_works_and_results_have_no_backticks():
    names = {snp: f"8:{snp[2:]}:A:G" for snp in PANEL}
    people = PEOPLE.rename(columns=names)
    fit = rs.jam("y ~ . - `8:2:A:G`", people, unpenalized="~ `8:1:A:G`")
    assert fit.coef().index[:3].tolist() == ["(Intercept)", "8:1:A:G", "8:3:A:G"]
    assert "8:3:A:G" not in fit.update(". ~ . - `8:3:A:G`").pip


def test_the_dot_leaves_out_what_the_covariates_use():
    people = PEOPLE.assign(age=np.arange(3000) % 40, site=np.resize(["a", "b", "c"], 3000), one=1)
    fit = rs.jam("y ~ .", people, unpenalized="~ ns(age, 2) + site + one")
    assert fit.pip.index.equals(PANEL.columns)
    assert fit.tidy().loc["one"].isna().all()
    assert fit.tidy().drop("one").std_error.notna().all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_ld(n_ref=None), "500 people.*n_ref"),
        (lambda: from_ld(LD**2, max_model_dim=12), r"r\^2"),
        (lambda: from_panel(sumstats=SUMSTATS.assign(eaf=0.95)), "eaf.*rs1"),
        (
            lambda: from_panel(
                PANEL.assign(twin=2 - PANEL.rs4),
                pd.concat([SUMSTATS, SUMSTATS[3:4].assign(snp="twin")]),
            ),
            "opposite sign.*twin",
        ),
        (
            lambda: from_panel(
                {"a": PANEL, "b": PANEL.assign(rs9=0)}, {"a": SUMSTATS, "b": SUMSTATS}
            ),
            "'b'.*1 SNP.*absent.*rs9",
        ),
        (lambda: from_panel(max_model_dim=1), "max_model_dim"),
    ],
)
def test_warnings(call, message):
    with pytest.warns(rs.RstyleWarning, match=message) as seen:
        fit = call()
    assert seen[0].filename == __file__
    assert "Warning: " in str(fit.summary())


def test_warns_when_the_chains_disagree():
    # Two pairs fit alike, and no single swap leads from one to the other.
    snps, z = list("abcd"), np.array([1, -1, 1, -1]) * 9.0
    R = np.array([[1, 0.8, 0.8, 0.6], [0.8, 1, 0.6, 0.8], [0.8, 0.6, 1, 0.8], [0.6, 0.8, 0.8, 1]])
    flip = np.array([1, 1, -1, -1])
    ld, sumstats = (
        pd.DataFrame(R * np.outer(flip, flip), snps, snps),
        {"snp": snps, "beta": z * flip, "se": [1] * 4},
    )
    options = {"n": 10_000, "n_ref": np.inf, "method": "rjmcmc", "max_model_dim": 2, "chains": 8}
    with pytest.warns(rs.RstyleWarning) as seen:
        fit = from_ld(ld, sumstats, seed=1, **options)
    assert not fit.converged
    assert any(w.category is rs.ConvergenceWarning and "'a'" in str(w.message) for w in seen)


def changed(frame, row, column, value):
    frame = frame.copy()
    frame.loc[row, column] = value
    return frame


ONES = pd.Series(1.0, PANEL.columns)
BAD = {
    "exactly one": lambda: from_panel(ld=LD),
    "exactly one of data": lambda: from_panel(None),
    "needs sumstats": lambda: from_panel(sumstats=None),
    "sumstats goes with": lambda: rs.jam("y ~ .", PEOPLE, sumstats=SUMSTATS),
    "one frame": lambda: rs.jam("y ~ .", {"a": PEOPLE}),
    "formula must be text": lambda: rs.jam(PANEL, sumstats=SUMSTATS),
    "no column 'se'": lambda: from_panel(sumstats=SUMSTATS.drop(columns="se")),
    "2 or less.*rs2": lambda: from_panel(sumstats=changed(SUMSTATS, 1, "n", 2)),
    "beta.*rs2": lambda: from_panel(sumstats=changed(SUMSTATS, 1, "beta", np.inf)),
    "No SNP": lambda: from_panel(sumstats=SUMSTATS[:0]),
    "No SNP has both": lambda: from_panel(PANEL[:0]),
    "n has a single frame|n has the populations": lambda: from_panel(n={"a": 10}),
    "too few people": lambda: from_panel(n=3),
    "n_ref must": lambda: from_panel(n_ref=0),
    "'id' is text.*- id": lambda: from_panel(
        PANEL.assign(id="x"), pd.concat([SUMSTATS, SUMSTATS[:1].assign(snp="id")])
    ),
    "'id' is text": lambda: rs.jam("y ~ .", PEOPLE.assign(id="x")),
    "infinite.*rs3": lambda: from_panel(PANEL.assign(rs3=np.inf)),
    "duplicate.*rs1": lambda: from_panel(PANEL.rename(columns={"rs2": "rs1"})),
    "plain numeric.*rs1:rs2": lambda: from_panel(formula="~ rs1 * rs2"),
    r"plain numeric.*log\(rs1\)": lambda: from_panel(unpenalized="~ log(rs1)"),
    "plain numeric.*offset": lambda: rs.jam("y ~ rs1 + offset(rs2)", PEOPLE),
    "rs99": lambda: from_panel(formula="~ rs1 + rs99"),
    "no SNP to select": lambda: from_panel(formula="~ rs1", unpenalized="~ rs1"),
    "intercept": lambda: rs.jam("y ~ . - 1", PEOPLE),
    "unpenalized names 'rs1'": lambda: from_panel(sumstats=SUMSTATS[1:], unpenalized="~ rs1"),
    "'rs1', 'rs2' are collinear": lambda: from_panel(
        PANEL.assign(rs2=PANEL.rs1), unpenalized="~ rs1 + rs2 + rs9"
    ),
    "symmetric.*rs9": lambda: from_ld(changed(LD, "rs4", "rs9", 0.9)),
    "symmetric.*nan": lambda: from_ld(LD.where(np.tri(12, dtype=bool))),
    "between -1 and 1": lambda: from_ld(changed(changed(LD, "rs4", "rs9", 2), "rs9", "rs4", 2)),
    "no row for 'rs1'": lambda: from_ld(LD[1:]),
    "pd.DataFrame": lambda: from_ld(LD.to_numpy()),
    "prior_weights has no value.*rs1": lambda: from_panel(prior_weights=ONES[1:]),
    "prior_weights must be finite.*rs2": lambda: from_panel(
        prior_weights=ONES.mask(ONES.index == "rs2", 0)
    ),
    "prior_weights must be a Series": lambda: from_panel(prior_weights=[1] * 12),
    "regions has no value.*rs1": lambda: from_panel(regions=ONES[1:]),
    "family": lambda: from_panel(family="poisson"),
    "method": lambda: from_panel(method="gibbs"),
    "tau": lambda: from_panel(tau=0),
    "max_vif": lambda: from_panel(max_vif=0.5),
    "coverage": lambda: from_panel(coverage=95),
    "max_model_dim": lambda: from_panel(max_model_dim=0),
    "n_jobs": lambda: from_panel(method="rjmcmc", n_jobs=0),
    "draws.*memory": lambda: from_panel(method="rjmcmc", draws=10**12),
    "burnin": lambda: from_panel(method="rjmcmc", burnin=10**12),
    "leave nothing": lambda: rs.jam("y ~ .", PEOPLE[:3]),
    "nothing of the response": lambda: rs.jam(
        "y ~ .", PEOPLE.assign(z=PEOPLE.y), unpenalized="~ z"
    ),
    "constant": lambda: rs.jam("y ~ .", PEOPLE.assign(y=1)),
    "No candidate SNP varies": lambda: rs.jam("y ~ rs1", PEOPLE.assign(rs1=1)),
    "newdata has no column.*rs1": lambda: from_panel().predict(PANEL.iloc[:, 1:]),
    "needs newdata": lambda: from_ld().predict(),
    "no intercept": lambda: from_panel().predict(PANEL, type="response"),
    "foldid": lambda: from_panel().cv(foldid=[1, 2]),
    "own LD": lambda: rs.jam("y ~ .", PEOPLE).diagnose(),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_named(message):
    with pytest.raises(rs.RstyleError, match=message):
        BAD[message]()
