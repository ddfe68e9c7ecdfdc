"""A design whose terms are split into a mixture of exposures and its covariates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rstyle.arrays import Floats, Positions, Sample
from rstyle.checks import whole_number
from rstyle.errors import ArgumentError, DataError, FormulaError, listed
from rstyle.formula.build import build_design
from rstyle.formula.columns import read_value
from rstyle.formula.design import Design
from rstyle.formula.evaluate import Evaluator
from rstyle.formula.functions.registry import Memory
from rstyle.formula.plan import Plan, Style, make_plan
from rstyle.formula.responses import glm_sample
from rstyle.formula.rows import as_node
from rstyle.formula.scope import Scope
from rstyle.formula.scores import (
    Breaks,
    ScoredDesign,
    ScoredTable,
    is_numeric,
    learn_breaks,
    warn_of_ties,
    with_scores,
)
from rstyle.formula.table import Table
from rstyle.formula.tree import Call, Node, names_in
from rstyle.formula.values import Factor, Numbers, Value
from rstyle.likelihoods.families import Family, as_family

_MOST_QUANTILES = 10_000
_FACTOR_MAKERS = ("factor", "as.factor", "ordered", "C", "interaction", "strata")


@dataclass(frozen=True, slots=True)
class Mixture:
    """A design and its sample, with the variables that its terms read, in scores if it has any.

    `numeric` are the exposures that one number can set. `rows` are the model rows of positive
    weight, and `share` is their part in a mean. `values` has those rows alone.
    """

    design: Design
    family: Family
    sample: Sample
    trials: Floats
    exposures: list[str]
    numeric: list[str]
    values: dict[str, Value]
    rows: Positions
    share: Floats
    quantiles: int | None
    breaks: Breaks | None

    @property
    def n(self) -> int:
        """The number of rows of positive weight or, for binomial, of trials."""
        is_binary = self.family.name == "binomial"
        return round(self.sample.weights.sum()) if is_binary else len(self.rows)

    def copy_breaks(self) -> Breaks | None:
        """Return breaks that the user may change without reaching a fit's predictions."""
        return self.breaks and {name: at.copy() for name, at in self.breaks.items()}

    def numbers(self, name: str) -> Floats:
        """Return a numeric exposure."""
        value = self.values[name]
        assert isinstance(value, Numbers)
        return value.values


def build_mixture(arguments: Mapping[str, Any]) -> Mixture:
    """Read the arguments that bhrm, qgcomp and wqs share. `data` is already a table."""
    formula, table, unpenalized = (arguments[key] for key in ("formula", "data", "unpenalized"))
    family, quantiles = _mixture_family(arguments["family"]), _quantiles(arguments["quantiles"])
    plan = make_plan(formula, unpenalized, table, Style.AS_WRITTEN)
    _check_terms(plan)
    covariates = variables_of(plan, np.flatnonzero(plan.unpenalized))
    named = variables_of(plan, np.flatnonzero(~plan.unpenalized))
    exposures = {name: table[name] for name in named if name in table and name not in covariates}
    numeric = {name: value for name, value in exposures.items() if is_numeric(value)}

    per_row = {key: arguments[key] for key in ("weights", "offset", "subset")}
    breaks, scored = None, table
    if quantiles is not None:
        scored = ScoredTable(table, breaks := learn_breaks(numeric, quantiles))
        per_row = {key: _unscored(given, formula, table, breaks) for key, given in per_row.items()}
    design = build_design(formula, scored, unpenalized=unpenalized, **per_row)
    values = _read_variables(design, table, named | covariates, covariates)
    if quantiles is not None and breaks is not None:
        design = ScoredDesign.of(design, values, quantiles, breaks)
        values = with_scores(values, breaks)

    assert design.response is not None
    sample, trials = glm_sample(design.rows, design.response, family)
    rows = np.flatnonzero(sample.weights)
    if not len(rows):
        raise DataError("No rows have a positive weight, so there is nothing to fit.")
    if len(rows) < len(trials):
        values = {name: value.take(rows) for name, value in values.items()}
    _refuse_constant({name: values[name] for name in exposures}, quantiles)
    counts = (
        _binary_counts(design, sample)[rows] if family.name == "binomial" else np.ones(len(rows))
    )
    if isinstance(scored, ScoredTable) and quantiles is not None:
        warn_of_ties(scored, quantiles)
    settable = [*numeric] if quantiles else [n for n in numeric if n not in _made_factors(plan)]
    return Mixture(
        *(design, family, sample, trials, list(exposures), settable, values),
        *(rows, counts / counts.sum(), quantiles, breaks),
    )


def variables_of(plan: Plan, terms: Iterable[int]) -> dict[str, None]:
    """Return, as an ordered set, the names that some terms read."""
    numbers = dict.fromkeys(number for term in terms for number in plan.terms.terms[term])
    return dict.fromkeys(name for n in numbers for name in names_in(plan.terms.variables[n]))


def _mixture_family(given: Any) -> Family:
    family = as_family(given)
    if (family.name, family.link) not in (("gaussian", "identity"), ("binomial", "logit")):
        raise ArgumentError(
            f"family must be 'gaussian', or 'binomial' with the logit link, not {family}."
        )
    return family


def _quantiles(given: Any) -> int | None:
    if given is None:
        return None
    if (count := whole_number("quantiles", given, 2)) > _MOST_QUANTILES:
        raise ArgumentError(f"quantiles must be at most {_MOST_QUANTILES:,}, not {count:,}.")
    return count


def _check_terms(plan: Plan) -> None:
    if not plan.terms.intercept:
        raise FormulaError("This model needs its intercept. Remove '- 1' or '0' from the formula.")
    if plan.unpenalized.all():
        raise FormulaError(
            "The formula has no candidate terms: all of them, if any, are in unpenalized. "
            "Put the exposures in it, as in 'y ~ lead + mercury'."
        )


def _unscored(argument: Any, formula: str, table: Table, breaks: Breaks) -> Any:
    """Evaluate an expression such as subset="lead < 10" on the exposures as they were measured."""
    node = as_node(argument, table)
    if node is None or breaks.keys().isdisjoint(names_in(node)):
        return argument
    value = Evaluator(table, table.n_rows, Memory(), Scope(formula)).variable(node)
    if isinstance(value, Factor):
        return value
    return value.values == 1 if value.kind == "logical" else value.values


def _read_variables(
    design: Design, table: Table, names: Iterable[str], covariates: Mapping[str, None]
) -> dict[str, Value]:
    """Copy the model rows of each variable. A covariate may come from the caller's scope."""
    positions = np.arange(table.n_rows) if design.positions is None else design.positions
    values = {}
    for name in names:
        if name in table:
            values[name] = table[name].take(positions)
        elif name in design.bindings and name not in design.encoder.memory.constants:
            if name not in covariates:
                raise DataError(
                    f"The exposure {name!r} is not a column of the data, so no profile could set "
                    "it. Add it to the data."
                )
            values[name] = read_value(design.bindings[name], name).take(positions)
    return values


def _made_factors(plan: Plan) -> set[Node]:
    """Return the variables that the formula turns into factors, as in factor(race)."""
    found: set[Node] = set()
    pending = [plan.terms.variables[number] for number in plan.evaluated]
    while pending:
        if not isinstance(node := pending.pop(), str):
            pending += node.args
            if isinstance(node, Call) and node.function in _FACTOR_MAKERS:
                found.update(node.args)
    return found


def _refuse_constant(exposures: Mapping[str, Value], quantiles: int | None) -> None:
    cells = {n: v.codes if isinstance(v, Factor) else v.values for n, v in exposures.items()}
    if constant := [name for name, column in cells.items() if _is_constant(column)]:
        cause = ", or ties leave one score" * bool(quantiles)
        cure = ", or use quantiles=None" * bool(quantiles)
        raise DataError(
            f"The exposure {listed(constant)} is constant in the rows used{cause}. Remove it{cure}."
        )


def _is_constant(cells: Floats | Positions) -> bool:
    return bool((cells == cells[0]).all() or np.isnan(cells).all())


def _binary_counts(design: Design, sample: Sample) -> Floats:
    """Return each row's number of trials, once the response is known to count successes."""
    assert design.response is not None
    name, factor, weights = design.response.name, design.response.factor, design.rows.weights
    if (fractional := weights != weights.round()).any():
        raise ArgumentError(
            "For family binomial, weights count repeated rows and must be whole numbers, not "
            f"{weights[fractional][0]:g}."
        )
    counts = np.array([sample.weights, sample.weights * sample.y])
    if (factor and len(factor.levels) > 2) or abs(counts - counts.round()).max() > 1e-6:
        raise DataError(
            f"The response {name} is not binary. Code it as 0 and 1, as a factor of two levels, "
            "or as whole numbers in cbind(successes, failures)."
        )
    return sample.weights
