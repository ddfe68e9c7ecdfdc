"""A design: the model rows of a formula and a frame, and the means to treat new rows alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle._ext.blocks import take_rows
from rstyle._ext.columns import linear_predictor
from rstyle.arrays import Floats, Positions
from rstyle.errors import ArgumentError, RstyleError
from rstyle.formula.coding import Coding
from rstyle.formula.encoder import Encoder
from rstyle.formula.evaluate import Evaluator
from rstyle.formula.functions.factors import combinations
from rstyle.formula.rows import as_vector, per_row
from rstyle.formula.table import Table, as_table
from rstyle.formula.tree import Node
from rstyle.formula.values import Factor, Value, as_factor, has_infinity


@dataclass(frozen=True, slots=True)
class Rows:
    """Encoded rows with their labels. X is column-major."""

    X: Floats
    response: Value | None
    weights: Floats
    offset: Floats
    index: "pd.Index[Any]"
    strata: Factor | None

    def eta(self, coef: Floats) -> Floats:
        """Return the linear predictor. NaN counts as 0, and any cut-points are ignored."""
        return linear_predictor(self.X, coef, self.offset)

    def complete(self) -> "Rows":
        """Return the rows that have no missing value."""
        missing = np.isnan(self.eta(np.zeros(self.X.shape[1])) + self.weights)
        for value in (self.response, self.strata):
            missing |= value is not None and value.missing()
        rows = np.flatnonzero(~missing)
        response, strata = (
            self.response and self.response.take(rows),
            self.strata and self.strata.take(rows),
        )
        X = take_rows(self.X, rows)
        return Rows(X, response, self.weights[rows], self.offset[rows], self.index[rows], strata)


@dataclass(frozen=True, slots=True)
class Design:
    """The model rows, and how they were made.

    `positions` are their places in the data, or None for all. `arguments` holds `weights` and
    `offset` if they were given: as a node, or None for an array. `sources` are the columns from
    which a fold can learn the formula's constants again, and is empty if there are none to learn.
    """

    rows: Rows
    clusters: Positions | None
    positions: Positions | None
    n_dropped: int
    encoder: Encoder
    response: Coding | None
    arguments: dict[str, Node | None]
    sources: dict[str, Value]
    bindings: dict[str, Any]

    def new_rows(
        self, newdata: Any, offset: Any = None, *, response: bool = False, weights: bool = False
    ) -> Rows:
        """Encode every row of new data, with its response and weights only if they are wanted."""
        table = as_table(newdata, "newdata")
        evaluator = Evaluator(table, table.n_rows, self.encoder.memory)
        plan, row_weights, strata = self.encoder.plan, np.ones(table.n_rows), None
        outcome = evaluator.variable(plan.terms.variables[0]) if response else None
        if weights and (node := self.arguments.get("weights")) is not None:
            row_weights = as_vector("weights", evaluator.variable(node))
        if self.rows.strata is not None:
            factors = [as_factor(evaluator.variable(plan.terms.variables[n])) for n in plan.strata]
            strata = combinations(factors).conform(self.rows.strata, "strata()")
        X, offset = self.encoder.encode(table), self._new_offset(table, evaluator, offset)
        return Rows(X, outcome, row_weights, offset, table.index, strata)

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
