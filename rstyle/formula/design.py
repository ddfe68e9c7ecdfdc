"""A design: the model rows of a formula and a frame, and the means to treat new rows alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions
from rstyle.errors import ArgumentError, RstyleError
from rstyle.formula.coding import Coding
from rstyle.formula.encoder import Encoder
from rstyle.formula.evaluate import Evaluator
from rstyle.formula.rows import as_vector, per_row
from rstyle.formula.table import Table, as_table
from rstyle.formula.tree import Node
from rstyle.formula.values import Value, has_infinity


@dataclass(frozen=True, slots=True)
class Rows:
    """Encoded rows with their labels. X is column-major."""

    X: Floats
    response: Value | None
    weights: Floats
    offset: Floats
    index: "pd.Index[Any]"


@dataclass(frozen=True, slots=True)
class Design:
    """The model rows, and how they were made.

    `positions` are their places in the data, or None for all. `arguments` holds `weights` and
    `offset` if they were given: as a node, or None for an array. `sources` are the columns from
    which a fold can learn the formula's constants again, and is empty if there are none to learn.
    """

    rows: Rows
    positions: Positions | None
    n_dropped: int
    encoder: Encoder
    response: Coding | None
    arguments: dict[str, Node | None]
    sources: dict[str, Value]
    bindings: dict[str, Any]

    def new_rows(self, newdata: Any, offset: Any = None, *, with_response: bool = False) -> Rows:
        """Encode every row of new data. Weights are read only with the response."""
        table = as_table(newdata, "newdata")
        evaluator = Evaluator(table, table.n_rows, self.encoder.memory)
        response, weights = None, np.ones(table.n_rows)
        if with_response and self.response is not None:
            response = evaluator.variable(self.encoder.plan.terms.variables[0])
            if (node := self.arguments.get("weights")) is not None:
                weights = as_vector("weights", evaluator.variable(node))
        X = self.encoder.encode(table)
        return Rows(X, response, weights, self._new_offset(table, evaluator, offset), table.index)

    def _new_offset(self, table: Table, evaluator: Evaluator, given: Any) -> Floats:
        terms = self.encoder.plan.terms
        values = [evaluator.variable(terms.variables[number]) for number in terms.offsets]
        if given is not None:
            values.append(per_row("offset", given, table, evaluator))
        elif "offset" in self.arguments:
            if (node := self.arguments["offset"]) is None:
                raise ArgumentError(
                    "The fit's offset was an array, so new data need their own. Pass offset=, "
                    "or fit with the offset as a column's name or an expression."
                )
            values.append(evaluator.variable(node))
        return sum((as_vector("offset", value) for value in values), np.zeros(table.n_rows))

    def fold_matrix(self, training: Positions) -> Floats:
        """Return X for all model rows, with constants learnt from the training rows alone."""
        if not self.sources:
            return self.rows.X
        encoder, n_rows = self.encoder, len(self.rows.X)
        memory = encoder.memory.for_fold()
        sources = {name: value.take(training) for name, value in self.sources.items()}
        learner = Evaluator(sources, len(training), memory)
        fold = Evaluator(self.sources, n_rows, memory)
        full = Evaluator(self.sources, n_rows, encoder.memory)
        values = {}
        for number, coding in encoder.codings.items():
            node = encoder.plan.terms.variables[number]
            try:
                learner.variable(node)
                values[number] = coding.conform(fold.variable(node))
                usable = not (values[number].missing().any() or has_infinity(values[number]))
            except RstyleError:
                usable = False
            if not usable:  # Too little to learn from, as for scale() of a rare indicator.
                values[number] = coding.conform(full.variable(node))
        X = self.rows.X.copy(order="F")
        encoder.fill_coded(X, values)
        return X
