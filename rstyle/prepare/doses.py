"""Reads genotypes, as numbers or as pairs of alleles, into doses of 0, 1 or 2."""

import re
from dataclasses import dataclass

import numpy as np

from rstyle.arrays import Floats, Mask
from rstyle.errors import DataError, listed
from rstyle.formula.evaluate import missing_columns_error
from rstyle.formula.table import NUMERIC_KINDS, Table
from rstyle.formula.values import Factor
from rstyle.prepare.inputs import read_numbers

_LOWEST_CODES = (0, 1, -1)


@dataclass(frozen=True, slots=True)
class DoseReader:
    """How each marker is counted.

    `alleles` holds the sorted alleles of the markers that are text, whose dose counts the last.
    Numbers run from `lowest`. A `flipped` marker has the dose 2 - g.
    """

    markers: list[str]
    alleles: dict[str, list[str]]
    lowest: int
    flipped: Mask

    def doses(self, table: Table) -> Floats:
        """Return a column for each marker."""
        if absent := [name for name in self.markers if name not in table]:
            raise missing_columns_error(absent, table.labels)
        doses = _read(table, self.markers, self.alleles, self.lowest)
        return _flip(doses, self.flipped)


def learn_doses(table: Table, count_minor: bool) -> tuple[DoseReader, Floats, list[str]]:
    """Return a reader, the doses, and a note if some markers have too many alleles to be used."""
    alleles = {}
    for name, kind in zip(table.labels, table.kinds, strict=True):
        if kind not in NUMERIC_KINDS and _is_text(value := table[name]):
            assert isinstance(value, Factor)
            alleles[name] = sorted(
                {allele for pair in _pairs(value.drop_unused(), name) for allele in pair}
            )
    excess = [name for name, found in alleles.items() if len(found) > 2]
    markers = [name for name in table.labels if name not in alleles or len(alleles[name]) <= 2]
    numbers = _numbers(table, [name for name in markers if name not in alleles])
    low, high = (
        np.fmin.reduce(numbers, None, initial=np.inf),
        np.fmax.reduce(numbers, None, initial=-np.inf),
    )
    lowest = next((code for code in _LOWEST_CODES if code <= low and high <= code + 2), 0)
    doses = _read(table, markers, alleles, lowest, numbers)
    flipped = np.asarray(count_minor & ((doses == 2).sum(axis=0) > (doses == 0).sum(axis=0)))
    notes = [f"Dropped {listed(excess)}, with over two alleles."] if excess else []
    return DoseReader(markers, alleles, lowest, flipped), _flip(doses, flipped), notes


def _flip(doses: Floats, flipped: Mask) -> Floats:
    return np.subtract(2, doses, out=doses, where=flipped)


def _is_text(value: object) -> bool:
    return isinstance(value, Factor) and value.numbers is None


def _numbers(table: Table, names: list[str]) -> Floats:
    """Read numeric markers, which may be stored as categories."""
    others = {
        n: table[n]
        for n in names
        if n in table and table.kinds[table.position(n)] not in NUMERIC_KINDS
    }
    coded = {n: v for n, v in others.items() if isinstance(v, Factor) and v.numbers is not None}
    plain = read_numbers(table, [name for name in names if name not in coded], "geno")
    if not coded:
        return plain
    matrix, is_coded = np.empty((table.n_rows, len(names))), np.isin(names, list(coded))
    matrix[:, ~is_coded] = plain
    matrix[:, is_coded] = np.transpose([v.spread(v.numbers or (), np.nan) for v in coded.values()])
    return matrix


def _read(
    table: Table,
    markers: list[str],
    alleles: dict[str, list[str]],
    lowest: int,
    numbers: Floats | None = None,
) -> Floats:
    numeric = [name for name in markers if name not in alleles]
    numbers = _numbers(table, numeric) if numbers is None else numbers
    numbers -= lowest
    if (invalid := (numbers != 0) & (numbers != 1) & (numbers != 2) & ~np.isnan(numbers)).any():
        column, row = np.argwhere(invalid.T)[0]
        raise DataError(
            f"Marker {numeric[column]!r} has the genotype code {numbers[row, column] + lowest:g}. "
            "All markers must use one of 0/1/2, 1/2/3 or -1/0/1, with NaN where missing."
        )
    if len(numeric) == len(markers):
        return numbers
    doses = np.empty((table.n_rows, len(markers)), order="F")
    doses[:, [name not in alleles for name in markers]] = numbers
    for j, name in enumerate(markers):
        if name in alleles:
            doses[:, j] = _count_allele(table, name, alleles[name])
    return doses


def _count_allele(table: Table, name: str, known: list[str]) -> Floats:
    value = table[name]
    if not isinstance(value, Factor):
        if value.missing().all():
            return np.full(table.n_rows, np.nan)
        raise DataError(f"Marker {name!r} was given as pairs of alleles, but now holds numbers.")
    value = value.drop_unused()
    pairs = _pairs(value, name)
    # A marker with one allele is constant and so was dropped; any new rows will do for it.
    if len(known) > 1 and (unseen := sorted({a for pair in pairs for a in pair} - set(known))):
        raise DataError(
            f"Marker {name!r} has the allele {listed(unseen)}, but knew {listed(known)}."
        )
    return value.spread(
        [pair.count(known[-1]) if pair and known else np.nan for pair in pairs], np.nan
    )


def _pairs(genotypes: Factor, name: str) -> list[tuple[str, ...]]:
    """Split each level into its two alleles. A missing call gives none."""
    cells = [level.strip().upper() for level in genotypes.levels]
    pairs = [tuple(re.split(r"\s*[/|]\s*|\s+", cell) if len(cell) > 2 else cell) for cell in cells]
    # Among nucleotides, PLINK writes a missing allele as 0 and others write N.
    has_bases = any(allele in ("A", "C", "G", "T") for pair in pairs for allele in pair)
    unknown = {".", "0", "N"} if has_bases else {"."}
    for cell, pair in zip(genotypes.levels, pairs, strict=True):
        if len(pair) != 2 and unknown.isdisjoint(pair) and pair:
            raise DataError(
                f"Marker {name!r} has the genotype {cell!r}. Text must be a pair of alleles, such "
                "as 'AG', 'A/G' or '0|1'; convert doses to numbers."
            )
    return [pair if unknown.isdisjoint(pair) else () for pair in pairs]
