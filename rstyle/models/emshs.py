"""Sparse regression whose shrinkage follows a known graph."""

from typing import Any

from rstyle.checks import number_between, several_numbers, whole_number
from rstyle.formula.graphs import reusable
from rstyle.parallel import blas_threads_for
from rstyle.priors.guided import LOG_SCALE, Field
from rstyle.results.base import Call
from rstyle.results.guided.emshs import EmshsFit
from rstyle.results.guided.inputs import Guided
from rstyle.solvers.guided.emshs import Emshs, default_mus


def emshs(
    formula: str,
    data: Any,
    *,
    graph: Any = None,
    mus: Any = None,
    nu: float = 1,
    unpenalized: str | None = None,
    standardize: bool = True,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    a_sigma: float = 1,
    b_sigma: float | None = None,
    a_omega: float = 2,
    b_omega: float = 1,
    epsilon: float = 1e-8,
    maxit: int = 10000,
    n_jobs: int | None = None,
) -> EmshsFit:
    """Find a sparse linear model in which predictors joined in a graph are shrunk alike.

    This is EMSHS (Chang, Kundu and Long 2018): a lasso in which each coefficient has its own rate,
    whose log is N(mu, nu) and drawn towards its neighbours'. Unlike in R there is an intercept,
    results follow the data's units, and neither the order of the mus nor of the edges matters.

    Parameters
    ----------
    graph : An edge list, an adjacency DataFrame or a networkx graph, matched by name.
    mus : A number or a list. Larger ones shrink more. By default, 20 from the first that selects.
    nu : How far the log rates may differ.
    unpenalized : A one-sided formula of terms with a flat prior, which are added if absent.
    standardize : Whether the prior is on columns scaled to sd 1. Results are in the data's units.
    weights, offset, subset : Each a column's name, an expression, or an array as long as `data`.
    a_sigma, b_sigma : sigma^2's inverse gamma prior. b_sigma is by default var(y) / 50.
    a_omega, b_omega : The gamma prior of each edge's weight.
    epsilon, maxit : Stop when no log rate, nor log sigma, moves by `epsilon`, or after `maxit`.

    Examples
    --------
    >>> import rstyle as rs
    >>> genes = rs.sim_x(60, 30, seed=1)
    >>> genes["y"] = genes.x1 + genes.x2 + genes.x3 + rs.sim_x(60, 1, seed=2).x1
    >>> fit = rs.emshs("y ~ .", genes, graph=[("x1", "x2"), ("x2", "x3")])
    >>> fit.predict(mu=fit.cv(seed=1).mu_min, type="nonzero")
    ['x1', 'x2', 'x3']
    """
    graph = reusable(graph)
    call = Call.record(emshs, locals())
    field = Field.checked(0, nu, a_omega, b_omega, "omega")
    limits = number_between("epsilon", epsilon), whole_number("maxit", maxit, 1)
    grid = None if mus is None else several_numbers("mus", mus, LOG_SCALE)
    guided = Guided.read(call)
    partial = guided.partial()
    with blas_threads_for(0):
        grid = default_mus(partial) if grid is None else grid
        estimator = Emshs(guided.preparation, guided.graph.edges, field, grid, *limits)
        return EmshsFit(call, guided, estimator, partial, estimator.modes(partial, n_jobs))
