"""Meta-analysis of summary statistics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions
from rstyle.checks import one_of
from rstyle.errors import ArgumentError, DataError, DataWarning, warn
from rstyle.genetics.alleles import (
    MISSING,
    SIGNS,
    Action,
    AlleleCodes,
    Alleles,
    compare,
    completed,
    count_dropped,
    number_snps,
)
from rstyle.genetics.frames import TEXT, is_grouped, numbers, refuse_repeats, snp_frame
from rstyle.genetics.pooling import METHODS, pool, with_gaps

_BLOCK_CELLS = 30_000  # A block's temporary arrays stay in the processor's cache.


def meta_analysis(studies: Mapping[Any, Any], *, method: str = "fixed") -> pd.DataFrame:
    """Pool each SNP's effects across studies, stated for the alleles of the first that has it.

    Returns a row for each SNP: snp, any alleles, beta, se, statistic, p, neg_log10_p; tau2, q, q_p
    and i2 for heterogeneity; k studies, n, eaf, and a direction of "+", "-", "0" or "?" for each.

    Parameters
    ----------
    studies : A dict of frames with snp, beta and se, and if known alleles, eaf and n.
    method : "fixed" effects; random ones by DerSimonian and Laird (1986), "dl"; or the test of
        Han and Eskin (2011), "han_eskin", with its asymptotic p-value.

    Examples
    --------
    >>> import rstyle as rs
    >>> north = {"snp": ["rs1", "rs2"], "beta": [0.3, -0.1], "se": [0.1, 0.1]}
    >>> south = {"snp": ["rs1"], "beta": [0.1], "se": [0.1]}
    >>> rs.meta_analysis({"north": north, "south": south})[["snp", "beta", "i2", "direction"]]
       snp  beta   i2 direction
    0  rs1   0.2  0.5        ++
    1  rs2  -0.1  NaN        -?
    """
    one_of("method", method, METHODS)
    if not is_grouped(studies):
        raise ArgumentError("studies must be a dict of frames, such as {'north': a, 'south': b}.")
    names = [f"study {str(key)!r}" for key in studies]
    frames = [_read_study(*pair) for pair in zip(studies.values(), names, strict=True)]
    places, snps = number_snps([frame["snp"] for frame in frames])
    alleles, signs = _align(frames, names, places, len(snps))
    b, se, _, eaf = cells = np.full((4, len(frames), len(snps)), np.nan)
    for i, (frame, name, place) in enumerate(zip(frames, names, places, strict=True)):
        if np.bincount(place).max(initial=0) > 1:
            refuse_repeats(frame["snp"], name)
        for column, values in zip(("beta", "se", "n", "eaf"), cells, strict=True):
            values[i, place] = numbers(frame, column, name)
        b[i, place] *= signs[i]
        eaf[i, place[signs[i] < 0]] = 1 - eaf[i, place[signs[i] < 0]]
    blocks = np.array_split(cells, b.size // _BLOCK_CELLS + 1, axis=2)
    parts = [_pool_block(block, method) for block in blocks]
    pooled = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    direction = _directions(np.where(np.isnan(se), np.nan, b))
    return pd.DataFrame({"snp": snps, **alleles, **pooled, "direction": direction}, copy=False)


def _read_study(study: Any, name: str) -> pd.DataFrame:
    frame = snp_frame(study, name, ["beta", "se"])
    if (unnamed := frame["snp"].isna()).any():
        warn(f"{unnamed.sum():,} rows of {name} have no snp and were left out.", DataWarning)
        frame = frame[~unnamed]
    if len(frame) and (frame["beta"].isna() | frame["se"].isna()).all():
        raise DataError(f"{name} has no row with both beta and se, so it cannot be pooled.")
    return frame


def _align(
    frames: list[pd.DataFrame], names: list[str], places: list[Positions], size: int
) -> tuple[dict[str, Any], list[Floats]]:
    """Return the columns of alleles, if any, and the factor on each study's effects."""
    codes = AlleleCodes()
    studies = [codes.read(frame, name) for frame, name in zip(frames, names, strict=True)]
    if all((rows.effect == MISSING).all() for rows in studies):
        return {}, [np.ones(len(frame)) for frame in frames]
    first = Alleles(np.full(size, MISSING), np.full(size, MISSING), np.full(size, np.nan))
    pairs = zip(names, studies, strict=True)
    if bare := [name for name, rows in pairs if rows.effect.size and rows.effect.max() == MISSING]:
        raise DataError(
            f"There is no effect allele in {' or '.join(bare)}, so signs cannot be matched to "
            "those of the other studies. Give every study the column effect_allele."
        )
    signs = []
    for frame, name, place, rows in zip(frames, names, places, studies, strict=True):
        new = (first.effect[place] == MISSING) & (rows.effect != rows.other)
        first.effect[place[new]], first.other[place[new]] = rows.effect[new], rows.other[new]
        actions = compare(rows, first.take(place), "keep", 0.5)
        usable = actions < Action.MISMATCH
        # A later study may know the other allele that the first did not give.
        first.other[place[usable]] = completed(first.take(place), rows)[1][usable]
        if not usable.all():
            dropped = count_dropped(actions, frame["snp"])
            warn(f"Rows of {name} were left out for their alleles: {dropped}.", DataWarning)
        signs.append(SIGNS[actions])
    return {
        "effect_allele": codes.text(first.effect),
        "other_allele": codes.text(first.other),
    }, signs


def _pool_block(cells: Floats, method: str) -> dict[str, Floats]:
    b, se, n, eaf = cells
    b, v = with_gaps(b, se)
    n = np.where((v < np.inf) & (n > 0), n, 0)
    total, weight = n.sum(axis=0), np.where(np.isnan(eaf), 0, n).sum(axis=0)
    total[total == 0] = weight[weight == 0] = np.nan
    return pool(b, v, method) | {"n": total, "eaf": np.nansum(n * eaf, axis=0) / weight}


def _directions(b: Floats) -> "pd.Series[str]":
    marks = np.select([b > 0, b < 0, b == 0], list(np.frombuffer(b"+-0", np.uint8)), ord("?"))
    words = np.ascontiguousarray(marks.T, dtype=np.uint32).view(f"U{len(b)}")
    return pd.Series(words.ravel(), dtype=TEXT)
