"""Damped BFGS with short steps, from a good first Hessian (Nocedal and Wright, section 18.3)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rstyle.arrays import Floats

_LONGEST_STEP, _MOST_HALVINGS, _ROUNDING = 2.0, 25, 1e-8


class Minimum(NamedTuple):
    """Where the search ended."""

    x: Floats
    steps: int
    converged: bool


def minimize(
    function: Callable[[Floats], tuple[float, Floats]],
    x: Floats,
    guess: Callable[[], Floats],
    epsilon: float,
    maxit: int,
) -> Minimum:
    """Step until no entry of the gradient exceeds `epsilon`. The function may be infinite.

    `guess` gives a positive definite Hessian at the start, once that is evaluated.
    """
    value, gradient = function(x)
    if not np.isfinite(value):
        raise np.linalg.LinAlgError
    hessian = guess()
    for steps in range(maxit):
        if abs(gradient).max() < epsilon:
            return Minimum(x, steps, True)
        step = -np.asarray(np.linalg.solve(hessian, gradient))
        step *= min(1, _LONGEST_STEP / abs(step).max())
        for _ in range(_MOST_HALVINGS):
            tried, slope = function(x + step)
            if tried <= value + 1e-4 * (gradient @ step) + _ROUNDING + 1e-14 * abs(value):
                break
            step /= 2
        else:
            return Minimum(x, steps, False)
        hessian = _updated(hessian, step, slope - gradient)
        x, value, gradient = x + step, tried, slope
    return Minimum(x, maxit, bool(abs(gradient).max() < epsilon))


def _updated(hessian: Floats, step: Floats, change: Floats) -> Floats:
    """Powell's damping keeps the Hessian positive definite where the function is not convex."""
    expected = hessian @ step
    bend, seen = step @ expected, step @ change
    if seen < 0.2 * bend:
        change = expected + 0.8 * bend / (bend - seen) * (change - expected)
    return (
        hessian + np.outer(change, change / (step @ change)) - np.outer(expected, expected / bend)
    )
