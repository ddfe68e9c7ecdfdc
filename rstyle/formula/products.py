"""The columns of factors, matrices and their interactions, which formulaic codes and crosses."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from rstyle.arrays import Floats
from rstyle.formula.values import Factor, Value

_CACHED_CELLS = 100
_MIN_PRODUCT_CELLS = 1_000_000


class _Scheme(NamedTuple):
    """What decides a factor's coding matrix. A `kind` of None gives every level an indicator."""

    kind: str | None
    n_levels: int
    base: int


def base_level(factor: Factor) -> int:
    """Return the position of the level that treatment contrasts leave out."""
    assert factor.contrast is not None
    if factor.contrast.base is not None:
        return factor.levels.index(factor.contrast.base)
    return len(factor.levels) - 1 if factor.contrast.kind == "SAS" else 0


def fill_product(out: Floats, values: Sequence[Value], contrasts: Sequence[bool]) -> None:
    """Write every product of one column from each value, the first value varying fastest."""
    factors = [(v, use) for v, use in zip(values, contrasts, strict=True) if isinstance(v, Factor)]
    numbers = [value.values for value in values if not isinstance(value, Factor)]
    single = [column.reshape(len(out), 1) for column in numbers if column.shape[1:] in ((), (1,))]
    n_cells = math.prod(len(factor.levels) for factor, _ in factors)
    few_cells = len(factors) == 1 or n_cells <= max(len(out) // 4, _CACHED_CELLS)
    if factors and few_cells and len(single) == len(numbers):
        _look_up(factors, out)
    else:
        blocks = [
            _look_up([(value, use)]) if isinstance(value, Factor) else value.values
            for value, use in zip(values, contrasts, strict=True)
            if isinstance(value, Factor) or value.shape[1:] not in ((), (1,))
        ]
        _interact(out, blocks or [single.pop()])
    for column in single:
        out *= column


def _look_up(factors: Sequence[tuple[Factor, bool]], out: Floats | None = None) -> Floats:
    """Code each combination of levels once, and give every row its combination's columns."""
    schemes = tuple(
        _Scheme(factor.contrast.kind if use else None, len(factor.levels), base_level(factor))
        for factor, use in factors
        if factor.contrast is not None
    )
    cells, n_cells = factors[0][0].codes, schemes[0].n_levels
    for factor, _ in factors[1:]:
        missing, cells = (cells < 0) | factor.missing(), cells + n_cells * factor.codes
        cells[missing] = -1
        n_cells *= len(factor.levels)
    table = (_cached_cell_table if n_cells <= _CACHED_CELLS else _cell_table)(schemes)
    return table.T.take(cells, axis=1, mode="wrap", out=None if out is None else out.T).T


def _cell_table(schemes: tuple[_Scheme, ...]) -> Floats:
    """Return a row for each combination of levels, and a last one of NaN for the code -1."""
    blocks = [_coding_matrix(scheme) for scheme in schemes]
    n_cells = math.prod(map(len, blocks))
    if len(blocks) > 1:
        levels = np.unravel_index(np.arange(n_cells), [len(block) for block in blocks], order="F")
        blocks = [block[level] for block, level in zip(blocks, levels, strict=True)]
    table = np.full((n_cells + 1, math.prod(block.shape[1] for block in blocks)), np.nan, order="F")
    _interact(table[:-1], blocks)
    return table


_cached_cell_table = lru_cache(maxsize=128)(_cell_table)


def _coding_matrix(scheme: _Scheme) -> Floats:
    from formulaic.transforms.contrasts import ContrastsRegistry

    if scheme.kind is None or scheme.kind in ("treatment", "SAS"):
        contrast = ContrastsRegistry.treatment(base=scheme.base)
    else:
        contrast = getattr(ContrastsRegistry, scheme.kind)()
    reduced = scheme.kind is not None
    return np.asarray(contrast.get_coding_matrix(range(scheme.n_levels), reduced_rank=reduced))


def _interact(out: Floats, blocks: list[Floats]) -> None:
    """Have formulaic cross the blocks, under placeholder names, so that it sees no user text."""
    if len(blocks) == 1:
        out[:] = blocks[0]
        return
    from formulaic import Formula, ModelSpec
    from formulaic.parser import types

    names = [f"v{i}" for i in range(len(blocks))]
    term = types.Term([types.Factor(name, eval_method="lookup") for name in names])
    spec = ModelSpec(
        formula=Formula([term], _ordering="none"),
        ensure_full_rank=False,
        na_action="ignore",
        output="numpy",
    )
    # formulaic holds two copies of what it makes, so a large product goes in parts.
    size = max(len(out) // 8, _MIN_PRODUCT_CELLS // max(out.shape[1], 1), 1)
    for start in range(0, len(out), size):
        rows = slice(start, start + size)
        context = {name: block[rows] for name, block in zip(names, blocks, strict=True)}
        frame = pd.DataFrame(index=pd.RangeIndex(len(out[rows])))
        out[rows] = spec.get_model_matrix(frame, context=context).__wrapped__
