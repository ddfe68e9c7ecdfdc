"""Functions that join columns into a matrix, mostly for the response."""

import numpy as np

from rstyle.errors import listed
from rstyle.formula.functions.elementwise import check_lengths
from rstyle.formula.functions.registry import Site, register
from rstyle.formula.tree import Call
from rstyle.formula.values import Numbers, Value


@register("cbind")
def _cbind(site: Site, *args: Value) -> Value:
    blocks = [np.atleast_1d(site.numbers(arg)) for arg in args]
    check_lengths(site, *(Numbers(block[:, 0] if block.ndim == 2 else block) for block in blocks))
    n_rows = max(map(len, blocks))
    keywords = site.node.keywords if isinstance(site.node, Call) else ()
    names: list[str] = []
    for keyword, node, arg in zip(keywords, site.args, args, strict=True):
        if isinstance(arg, Numbers) and len(arg.shape) == 2:
            names.extend(arg.suffixes or [""] * arg.shape[1])
        else:
            names.append(keyword or (node if isinstance(node, str) else ""))
    matrix = np.column_stack([np.broadcast_to(b, (n_rows, *b.shape[1:])) for b in blocks])
    return Numbers(matrix, suffixes=tuple(names) if any(names) else None)


@register("Surv")
def _surv(site: Site, time: Value, time2: Value | None = None, event: Value | None = None) -> Value:
    columns = [site.vector(value) for value in (time, time2, event) if value is not None]
    check_lengths(site, *map(Numbers, columns))
    if len(columns) == 1:
        columns.append(np.ones(1))
    status = columns[-1]
    # New rows may all have status 1, which means an event only where the fit saw no 2.
    columns[-1] = status - site.keep(lambda: float((status == 2).any()))
    if not np.isin(columns[-1][~np.isnan(status)], (0, 1)).all():
        seen = [f"{code:g}" for code in np.unique(status[~np.isnan(status)])]
        raise site.error(
            f"the status must be logical, 0/1, or 1/2 with 2 for an event, but it has "
            f"{listed(seen)}. Write a condition, such as status == 1."
        )
    names = ("time", "status") if len(columns) == 2 else ("start", "stop", "status")
    return Numbers(np.column_stack(np.broadcast_arrays(*columns)), "Surv", names)
