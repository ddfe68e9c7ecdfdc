"""The short list of coefficients that a fit prints."""

from collections.abc import Sequence

from rstyle.arrays import Floats
from rstyle.report.summary import number

_PRINTED = 8


def coefficient_lines(title: str, names: Sequence[str], coef: Floats) -> str:
    """List the first few, and count the rest."""
    names = names[:_PRINTED]
    width = max(map(len, names), default=0)
    lines = [f"  {name:{width}} {number(v, 4):>10}" for name, v in zip(names, coef, strict=False)]
    more = [f"  ... and {len(coef) - _PRINTED:,} more"] * (len(coef) > _PRINTED)
    return "\n".join([f"{title}:", *lines, *more])
