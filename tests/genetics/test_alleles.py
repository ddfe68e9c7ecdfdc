import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import rstyle as rs

COMPLEMENT = dict(zip("ACGT", "TGCA", strict=True))


def frame(*rows):
    table = pd.DataFrame(rows, columns=["effect_allele", "other_allele", "eaf"])
    return table.assign(snp=[f"rs{j}" for j in range(len(rows))], beta=1.0, z=2.0)


@settings(max_examples=80)
@given(
    st.permutations("ACGT"), st.sampled_from([0.1, 0.4, 0.6, 0.95]), st.booleans(), st.booleans()
)
def test_undoes_any_swap_and_strand_flip(bases, eaf, swap, flip):
    truth = frame((*bases[:2], eaf))
    alleles = [COMPLEMENT[base] if flip else base for base in bases[:2]]
    seen = frame((*alleles[::-1], 1 - eaf) if swap else (*alleles, eaf))
    seen[["beta", "z"]] *= -1 if swap else 1
    result = rs.harmonize(seen, truth)
    assert (
        result.pop("action").item()
        == ["same", "swapped", "strand", "strand_swapped"][swap + 2 * flip]
    )
    assert_frame_equal(result, truth)


@pytest.mark.filterwarnings("ignore::rstyle.DataWarning")
@pytest.mark.parametrize(
    ("row", "variant", "action"),
    [
        (("G", None, 0.8), ("A", "G", 0.2), "swapped"),
        (("T", None, 0.2), ("A", "G", 0.2), "mismatch"),
        (("A", None, 0.8), ("A", "T", 0.2), "strand_swapped"),
        (("G", "A", 0.9), (None, "G", 0.0), "swapped"),
        (("G", None, 0.2), ("A", None, 0.2), "mismatch"),
        (("A", None, 0.2), ("A", None, 0.2), "same"),
        ((None, "G", 0.2), ("A", "G", 0.2), "mismatch"),
        (("AT", "A", 0.2), ("TA", "T", 0.2), "mismatch"),
        (("A", "T", np.nan), ("A", "T", 0.2), "ambiguous"),
        (("C", "G", 0.2), ("C", "G", 0.41), "ambiguous"),
    ],
)
def test_incomplete_and_odd_alleles(row, variant, action):
    usual = ("A", "C", 0.1)
    result = rs.harmonize(frame(row, usual), frame(variant, usual), keep=True)
    assert result.action.tolist() == [action, "same"]


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda table: table.to_dict("list"),
        lambda table: table.convert_dtypes(),
        lambda table: table.astype(object),
        lambda table: table.astype({"snp": "category", "effect_allele": "category"}),
        lambda table: table.rename(columns=str.upper).set_index("SNP"),
        lambda table: table.assign(
            snp=table.snp + " ", other_allele=table.other_allele.str.lower()
        ),
        lambda table: table.reindex([0, 1, 9]),
    ],
)
def test_the_form_of_the_frames_changes_nothing(convert):
    study, variants = (
        frame(("G", "A", 0.7), ("C", "T", 0.1)),
        frame(("A", "G", 0.3), ("G", "A", 0.1)),
    )
    before, expected = study.copy(), rs.harmonize(study, variants)
    assert_frame_equal(rs.harmonize(convert(study), convert(variants)), expected, check_like=True)
    assert_frame_equal(study, before)


def test_one_warning_counts_what_was_dropped():
    study = frame(("A", "G", 0.2), ("A", "C", 0.2), ("A", "G", 0.2))
    with pytest.warns(rs.DataWarning, match=r"2 of 3.*1 mismatch \('rs1'\); 1 absent") as seen:
        assert len(rs.harmonize(study, frame(("A", "G", 0.2), ("A", "G", 0.2)))) == 1
    assert [warning.filename for warning in seen] == [__file__]


def test_a_swap_reverses_the_directions_of_a_meta_analysis():
    study = frame(("G", "A", 0.7)).assign(direction="+-?0")
    assert rs.harmonize(study, frame(("A", "G", 0.3))).direction.item() == "-+?0"


def test_bad_frames():
    good = frame(("A", "G", 0.2))
    with pytest.raises(rs.DataError, match="variants repeats the SNP 'rs0'"):
        rs.harmonize(good, pd.concat([good, good]))
    with pytest.raises(rs.DataError, match=r"eaf in sumstats.*20 for 'rs0'"):
        rs.harmonize(good.assign(eaf=20), good)
    with pytest.raises(rs.DataError, match="no column 'snp'"):
        rs.harmonize(good.drop(columns="snp"), good)
