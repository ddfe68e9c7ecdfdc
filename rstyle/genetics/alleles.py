"""Matches alleles, so that an effect is stated for the allele that is counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Mask, Positions
from rstyle.checks import Rule, one_number, one_of
from rstyle.errors import DataError, DataWarning, listed, warn
from rstyle.genetics.frames import ODDS_RATIOS, as_text, numbers, refuse_repeats, snp_frame, text_at

MISSING = -1
_BASES = "ACGT"  # Their codes are 0 to 3, so that a base and its complement add up to 3.
_MINOR = Rule(lambda value: 0 <= value <= 0.5, "between 0 and 0.5")
_REVERSED_SIGNS = str.maketrans("+-", "-+")


class Action(IntEnum):
    """How a row's alleles relate to its variant's. From MISMATCH on, the row cannot be used."""

    SAME = 0
    SWAPPED = 1
    STRAND = 2
    STRAND_SWAPPED = 3
    MISMATCH = 4
    ABSENT = 5
    AMBIGUOUS = 6


SIGNS = np.array([1, -1, 1, -1, np.nan, np.nan, np.nan])
"""The factor on an effect, by action."""


@dataclass(frozen=True, slots=True)
class Alleles:
    """The two alleles of some rows, as codes or MISSING, and the effect allele's frequency."""

    effect: Positions
    other: Positions
    eaf: Floats

    def take(self, rows: Positions | Mask) -> "Alleles":
        """Return the given rows."""
        return Alleles(self.effect[rows], self.other[rows], self.eaf[rows])


class AlleleCodes:
    """Numbers the alleles of several frames alike, since numbers compare far sooner than text."""

    def __init__(self) -> None:
        self.codes = {base: code for code, base in enumerate(_BASES)}

    def read(self, frame: pd.DataFrame, argument: str) -> Alleles:
        """Encode the alleles of a `snp_frame`."""
        effect, other = (self._encode(frame, name) for name in ("effect_allele", "other_allele"))
        return Alleles(effect, other, numbers(frame, "eaf", argument))

    def text(self, codes: Positions) -> Any:
        """Return the alleles that the codes stand for."""
        return text_at(list(self.codes), codes)

    def _encode(self, frame: pd.DataFrame, name: str) -> Positions:
        if name not in frame:
            return np.full(len(frame), MISSING)
        rows, distinct = pd.factorize(frame[name])
        alleles = as_text(pd.Series(distinct)).str.upper().tolist()
        codes = [self.codes.setdefault(a, len(self.codes)) if a else MISSING for a in alleles]
        return np.array([*codes, MISSING])[rows]


def compare(rows: Alleles, variants: Alleles, palindromic: str, max_maf: float) -> Positions:
    """Return the `Action` that restates each row for the variant beside it."""
    effect, other = completed(rows, variants)
    counted, uncounted = completed(variants, rows)
    same = (effect == counted) & (other == uncounted)
    swapped = (effect == uncounted) & (other == counted)
    are_bases = _is_base(effect) & _is_base(other) & _is_base(counted) & _is_base(uncounted)
    strand = are_bases & (effect + counted == 3) & (other + uncounted == 3)
    strand_swapped = are_bases & (effect + uncounted == 3) & (other + counted == 3)
    unusable = (rows.effect == MISSING) | (effect == other) | (counted == uncounted)
    actions = np.select(
        [unusable, same, swapped, strand, strand_swapped],
        [Action.MISMATCH, Action.SAME, Action.SWAPPED, Action.STRAND, Action.STRAND_SWAPPED],
        Action.MISMATCH,
    )
    unclear = np.flatnonzero(are_bases & (effect + other == 3) & (same | swapped))
    if palindromic == "drop":
        actions[unclear] = Action.AMBIGUOUS
    elif palindromic == "infer":
        frequencies = rows.eaf[unclear], variants.eaf[unclear]
        actions[unclear] = _by_frequency(swapped[unclear], *frequencies, max_maf)
    return actions


def _is_base(codes: Positions) -> Mask:
    return (codes > MISSING) & (codes < len(_BASES))


def completed(pair: Alleles, source: Alleles) -> tuple[Positions, Positions]:
    """Take a missing allele from `source`, where the known one is among its two."""

    def filled(allele: Positions, known: Positions) -> Positions:
        if not (gaps := (allele == MISSING) & (known != MISSING)).any():
            return allele
        places = [gaps & (known == source.effect), gaps & (known == source.other)]
        return np.select(places, [source.other, source.effect], allele)

    return filled(pair.effect, pair.other), filled(pair.other, pair.effect)


def _by_frequency(letters_swap: Mask, eaf: Floats, target: Floats, max_maf: float) -> Positions:
    margin = max(0.5 - max_maf - 1e-12, 1e-12)  # 1 - 0.7 is a rounding above 0.3.
    is_clear = (abs(eaf - 0.5) >= margin) & (abs(target - 0.5) >= margin)
    swaps = (eaf > 0.5) != (target > 0.5)
    actions = Action.SWAPPED * swaps + Action.STRAND * (swaps != letters_swap)
    return np.where(is_clear, actions, Action.AMBIGUOUS)


def count_dropped(actions: Positions, snps: "pd.Series[Any]") -> str:
    """Count the unusable rows by action and name the first few, or return nothing."""
    kinds = Action.MISMATCH, Action.ABSENT, Action.AMBIGUOUS
    dropped = {kind.name.lower(): snps[actions == kind] for kind in kinds}
    return "; ".join(f"{len(s):,} {kind} ({listed(s, 3)})" for kind, s in dropped.items() if len(s))


def harmonize(
    sumstats: Any,
    variants: Any,
    *,
    palindromic: str = "infer",
    max_maf: float = 0.4,
    keep: bool = False,
) -> pd.DataFrame:
    """Restate summary statistics for the alleles of `variants`, matched on snp.

    The new column `action` is "same", "swapped", "strand" or "strand_swapped". A swap negates beta
    and z, inverts an odds_ratio, and turns eaf into 1 - eaf. Rows that are "mismatch", "absent" or
    "ambiguous" are dropped with a warning.

    Parameters
    ----------
    sumstats, variants : Frames with snp, effect_allele, and if known other_allele and eaf.
    palindromic : For A/T and C/G SNPs, whose letters do not show their strand: "infer" it from
        the frequencies, "keep" the letters, or "drop" them.
    max_maf : Above this minor allele frequency, in either frame, the strand is not inferred.
    keep : Whether to keep the unusable rows, with NaN for beta and z.

    Examples
    --------
    >>> import rstyle as rs
    >>> variants = {"snp": ["a", "b"], "effect_allele": ["A", "A"], "other_allele": ["G", "G"]}
    >>> study = variants | {"effect_allele": ["G", "T"], "other_allele": ["A", "C"], "beta": [1, 2]}
    >>> rs.harmonize(study, variants)
      snp effect_allele other_allele  beta   action
    0   a             A            G  -1.0  swapped
    1   b             A            G   2.0   strand
    """
    return restated(sumstats, variants, palindromic, max_maf, keep, "sumstats")


def restated(
    given: Any, variants: Any, palindromic: str, max_maf: float, keep: bool, argument: str
) -> pd.DataFrame:
    """Do what `harmonize` does, calling the statistics `argument` in messages."""
    one_of("palindromic", palindromic, ("infer", "keep", "drop"))
    max_maf = one_number("max_maf", max_maf, _MINOR)
    frame, variants = snp_frame(given, argument), snp_frame(variants, "variants")
    codes = AlleleCodes()
    rows, targets = codes.read(frame, argument), codes.read(variants, "variants")
    for name, alleles in {argument: rows, "variants": targets}.items():
        if len(alleles.effect) and (alleles.effect == MISSING).all():
            raise DataError(
                f"{name} has no effect allele, so the signs of the effects cannot be matched. "
                "Give it a column effect_allele."
            )
    places = _places(frame["snp"], variants["snp"])
    found = places >= 0
    targets = targets.take(places[found])
    actions = np.full(len(frame), Action.ABSENT)
    actions[found] = compare(rows.take(found), targets, palindromic, max_maf)
    usable = actions < Action.MISMATCH
    if not usable.all():
        fate = "have no effect now" if keep else "were dropped"
        warn(
            f"{np.sum(~usable):,} of {len(frame):,} rows of {argument} do not match variants and "
            f"{fate}: {count_dropped(actions, frame['snp'])}.",
            DataWarning,
        )
    effect, other = rows.effect.copy(), rows.other.copy()
    effect[usable], other[usable] = completed(targets.take(usable[found]), rows.take(usable))
    frame = _with_signs(frame, SIGNS[actions], argument).assign(
        effect_allele=codes.text(effect),
        other_allele=codes.text(other),
        action=text_at([action.name.lower() for action in Action], actions),
    )
    return frame if keep else frame[usable]


def number_snps(columns: Sequence["pd.Series[Any]"]) -> tuple[list[Positions], "pd.Index[Any]"]:
    """Number the names in some columns by first appearance, with -1 for none, and list them."""
    codes, names = pd.factorize(pd.concat(columns, ignore_index=True))
    return np.split(codes, np.cumsum([len(column) for column in columns[:-1]], dtype=int)), names


def _places(snps: "pd.Series[Any]", known: "pd.Series[Any]") -> Positions:
    """Find each SNP among the known ones, or give -1."""
    (known_codes, codes), names = number_snps([known, snps])
    named = np.flatnonzero(known_codes >= 0)
    if known_codes.max(initial=-1) + 1 < len(named):
        refuse_repeats(known, "variants")
    places = np.full(len(names) + 1, -1)
    places[known_codes[named]] = named
    return places[codes]


def _with_signs(frame: pd.DataFrame, signs: Floats, argument: str) -> pd.DataFrame:
    swaps = signs < 0
    new = {name: numbers(frame, name, argument) * signs for name in ("beta", "z") if name in frame}
    for name in frame.columns:
        if str(name).casefold() in ODDS_RATIOS:
            with np.errstate(divide="ignore"):
                new[name] = np.where(
                    np.isnan(signs), np.nan, numbers(frame, name, argument) ** signs
                )
    if "eaf" in frame:
        eaf = numbers(frame, "eaf", argument)
        new["eaf"] = np.where(swaps, 1 - eaf, eaf)
    if "direction" in frame and pd.api.types.is_string_dtype(direction := frame["direction"]):
        new["direction"] = np.where(swaps, direction.str.translate(_REVERSED_SIGNS), direction)
    return frame.assign(**new)
