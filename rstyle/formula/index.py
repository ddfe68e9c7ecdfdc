"""A design in which one index, "wqs", stands for all of the exposures."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rstyle.arrays import Floats, Positions
from rstyle.errors import FormulaError, listed
from rstyle.formula.design import Design
from rstyle.formula.encoder import Encoder
from rstyle.formula.exposures import Mixture, variables_of
from rstyle.formula.names import INTERCEPT, ColumnFinder, Names
from rstyle.formula.table import Table

_INDEX = "wqs"


class _IndexEncoder(Encoder):
    """Encodes as another does, and then keeps the intercept, the index and the covariates."""

    def __init__(self, whole: Encoder, collapse: Callable[[Floats], Floats]) -> None:
        self.whole, self.collapse = whole, collapse
        self.plan, self.memory, self.intercept = whole.plan, whole.memory, True
        covariates = [whole.names.list[j] for j in whole.unpenalized()]
        self.names = Names([INTERCEPT, _INDEX, *covariates]).made_unique()
        kept = np.flatnonzero(self.plan.unpenalized)
        self.bounds = np.append([1, 1], np.diff(whole.bounds)[kept]).cumsum()
        terms = [_INDEX, *(self.plan.term_labels[i] for i in kept)]
        self.finder = ColumnFinder(self.names.list, terms, self.bounds)

    def encode(self, table: Table) -> Floats:
        return self.collapse(self.whole.encode(table))


def with_index(design: Design, collapse: Callable[[Floats], Floats]) -> Design:
    """Return the design whose matrix is `collapse` of this one's, for fitted and new rows alike."""
    rows = replace(design.rows, X=collapse(design.rows.X))
    return replace(design, rows=rows, encoder=_IndexEncoder(design.encoder, collapse))


def index_columns(mixture: Mixture) -> Positions:
    """Return the candidates' columns, each of which must be the only one of a numeric exposure."""
    encoder, unused, refused = mixture.design.encoder, set(mixture.numeric), []
    plan = encoder.plan
    terms = np.flatnonzero(~plan.unpenalized)
    for i in terms.tolist():
        read = variables_of(plan, [i]).keys() & mixture.values.keys()
        coding = encoder.codings.get(plan.terms.terms[i][0])
        is_one_number = coding is None or (coding.kind == "numeric" and coding.factor is None)
        if not (len(plan.terms.terms[i]) == len(read) == 1 and read <= unused and is_one_number):
            refused.append(plan.term_labels[i])
        unused -= read
    if refused:
        raise FormulaError(
            f"wqs takes only main effects of numeric exposures, not {listed(refused)}. Put "
            "covariates in unpenalized=, and use qgcomp or bhrm for other terms."
        )
    return encoder.bounds[terms]
