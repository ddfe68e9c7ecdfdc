"""Scaling, polynomials and splines. formulaic computes the bases; R's conventions are here."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rstyle.arrays import Floats
from rstyle.checks import check_memory
from rstyle.formula.functions.registry import FALSE, TRUE, Site, constant, register
from rstyle.formula.functions.summaries import quantiles
from rstyle.formula.values import Numbers, Value

_ONE, _THREE = constant(1), constant(3)
_MAX_DEGREE = 100
# formulaic makes dozens of temporaries; at this length they stay in cache, which is 3 times faster.
_SPLINE_ROWS = 8192
# For a cubic, these weights on four equally spaced values give exact derivatives at the first.
_FIRST_DERIVATIVE = np.array([-11, 18, -9, 2]) / 6
_SECOND_DERIVATIVE = np.array([2.0, -5, 4, -1])


@register("scale")
def _scale(site: Site, x: Value, *, center: Value = TRUE, scale: Value = TRUE) -> Value:
    values = site.numbers(x)

    def setting(value: Value, name: str) -> Floats | bool:
        if isinstance(value, Numbers) and value.kind == "logical":
            return site.flag(value, name)
        if site.numbers(value).size not in (1, *values.shape[1:]):
            raise site.error(f"{name} must be TRUE, FALSE or one number for each column.")
        return site.numbers(value)

    def learn() -> tuple[Any, Any]:
        middle, spread = setting(center, "center"), setting(scale, "scale")
        observed = np.sum(~np.isnan(values), axis=0)
        if isinstance(middle, bool):
            middle = np.nansum(values, axis=0) / observed if middle else np.zeros(())
        if spread is True:
            spread = np.sqrt(np.nansum((values - middle) ** 2, axis=0) / (observed - 1))
            spread = np.where(spread <= 4e-16 * abs(middle), 0, spread)  # Only rounding.
        if spread is not False and not np.all(np.isfinite(spread) & (spread != 0)):
            raise site.error("the variable is constant, infinite or missing. Remove the term.")
        return middle, 1.0 if spread is False else spread

    middle, spread = site.learn(learn)
    return Numbers((values - middle) / spread, suffixes=getattr(x, "suffixes", None))


@register("poly")
def _poly(site: Site, x: Value, *, degree: Value = _ONE, raw: Value = FALSE) -> Value:
    from formulaic.transforms import poly

    values, order = site.vector(x), _degree(site, degree)
    if site.flag(raw, "raw"):
        return Numbers(np.asarray(poly(values, order, raw=True, _state={})))

    def learn() -> tuple[float, float, dict[str, Any]]:
        distinct = np.unique(_observed(site, values))
        if len(distinct) <= order:
            raise site.error(f"it needs {order + 1} distinct values, but has {len(distinct)}.")
        # The basis ignores a change of origin and unit, which keeps high powers in range.
        middle, spread = (distinct[0] + distinct[-1]) / 2, (distinct[-1] - distinct[0]) / 4
        state: dict[str, Any] = {}
        poly((values - middle) / spread, order, _state=state)
        return middle, spread, state

    middle, spread, state = site.learn(learn)
    return Numbers(np.asarray(poly((values - middle) / spread, order, _state=state)))


def _degree(site: Site, degree: Value) -> int:
    order = site.count(degree, "degree", 1)
    if order > _MAX_DEGREE:
        raise site.error(f"degree must be at most {_MAX_DEGREE}.")
    return order


def _observed(site: Site, values: Floats) -> Floats:
    observed = values[~np.isnan(values)]
    if not observed.size or np.isinf(observed).any():
        raise site.error("the variable has infinite values, or none at all.")
    return observed


@dataclass(frozen=True, slots=True)
class _Spline:
    """A full B-spline basis, whose end polynomials continue outside the boundary."""

    knots: Floats
    lower: float
    upper: float
    degree: int

    def basis(self, x: Floats) -> Floats:
        from formulaic.transforms import basis_spline

        # A knot on the boundary adds a function that is zero, and would break the continuation.
        first = np.count_nonzero(self.knots <= self.lower)
        inner = self.inner_knots().tolist()
        state = {
            "knots": [self.lower] * (self.degree + 1) + inner + [self.upper] * (self.degree + 1)
        }
        state |= {"lower_bound": self.lower, "upper_bound": self.upper}  # type: ignore[dict-item]
        basis = np.zeros((len(x), len(self.knots) + self.degree + 1), order="F")
        for start in range(0, len(x), _SPLINE_ROWS):
            rows = slice(start, start + _SPLINE_ROWS)
            columns = basis_spline(
                x[rows], degree=self.degree, include_intercept=True, extrapolation="extend",
                _state=state,
            )  # fmt: skip
            for j, column in columns.items():
                basis[rows, first + j] = column
        basis[np.isnan(x)] = np.nan
        return basis

    def inner_knots(self) -> Floats:
        return self.knots[(self.knots > self.lower) & (self.knots < self.upper)]


def _place_knots(
    site: Site, x: Floats, degree: int, count: int, knots: Value | None, boundary: Value | None
) -> _Spline:
    observed = _observed(site, x)
    ends = [observed.min(), observed.max()] if boundary is None else np.sort(site.vector(boundary))
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
        raise site.error(
            "it needs two distinct boundary knots, or a variable that is not constant."
        )
    lower, upper = float(ends[0]), float(ends[1])
    if knots is None:
        check_memory(site.node.label, len(x), 4 * count, "Lower df.", overhead=8 * count)
        inside = observed[(observed >= lower) & (observed <= upper)]
        if not inside.size:
            raise site.error("no value lies between the boundary knots.")
        inner = quantiles(inside, np.arange(1, count + 1) / (count + 1))
    else:
        inner = np.sort(site.vector(knots))
        if not site.memory.in_fold and not ((inner >= lower) & (inner <= upper)).all():
            raise site.error(f"knots must lie between {lower:g} and {upper:g}, the boundary knots.")
    return _Spline(inner, lower, upper, degree)


@register("bs")
def _bs(
    site: Site,
    x: Value,
    *,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value = _THREE,
    intercept: Value = FALSE,
    boundary_knots: Value | None = None,
) -> Value:
    values, order, full = site.vector(x), _degree(site, degree), site.flag(intercept, "intercept")
    count = 0 if df is None else site.count(df, "df", order + full) - order - full
    spline = site.learn(lambda: _place_knots(site, values, order, count, knots, boundary_knots))
    return Numbers(spline.basis(values)[:, 1 - full :])


@register("ns")
def _ns(
    site: Site,
    x: Value,
    *,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Value = FALSE,
    boundary_knots: Value | None = None,
) -> Value:
    values, full = site.vector(x), site.flag(intercept, "intercept")
    count = 0 if df is None else site.count(df, "df", 1 + full) - 1 - full

    def learn() -> tuple[_Spline, Floats, Floats]:
        spline = _place_knots(site, values, 3, count, knots, boundary_knots)
        slopes, curvatures = _end_derivatives(spline)
        rotation = np.linalg.qr(curvatures[:, 1 - full :].T, mode="complete")[0][:, 2:]
        return spline, slopes[:, 1 - full :] @ rotation, rotation

    spline, slopes, rotation = site.learn(learn)
    inside = values.clip(spline.lower, spline.upper)
    basis = (rotation.T @ spline.basis(inside)[:, 1 - full :].T).T
    beyond = np.flatnonzero(values != inside)
    distance = (values - inside)[beyond, None]
    basis[beyond] += distance * np.where(distance < 0, slopes[0], slopes[1])
    return Numbers(basis)


def _end_derivatives(spline: _Spline) -> tuple[Floats, Floats]:
    """Return the first and second derivatives of a cubic basis at its two boundary knots."""
    ends = np.array([spline.lower, spline.upper])
    breaks = np.concatenate([ends[:1], spline.inner_knots(), ends[1:]])
    step = (breaks[[1, -2]] - ends)[:, None] / 4
    values = spline.basis((ends[:, None] + step * np.arange(4)).ravel()).reshape(2, 4, -1)
    curvatures = _SECOND_DERIVATIVE @ values / step**2
    # Zeros must be exact, as their rounding would pick the signs of the QR factor.
    curvatures[abs(curvatures) * step**2 < 1e-14] = 0
    return _FIRST_DERIVATIVE @ values / step, curvatures
