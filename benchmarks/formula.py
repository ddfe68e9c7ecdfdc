"""Design matrices, beside R's model.matrix."""

import rstyle as rs
from benchmarks.harness import Case, RPeer, gaussian_data


def mixed_data(rng):
    frame = gaussian_data(200_000, 2)(rng)
    return frame.assign(
        a=rng.choice(list("abcde"), len(frame)), b=rng.choice(list("fgh"), len(frame))
    )


def case(name, formula, data, target):
    # R takes a long formula through the data, as a command line cannot hold it.
    written = "reformulate(setdiff(names(d), 'y'), 'y')" if len(formula) > 200 else formula
    peer = RPeer(
        "model.matrix",
        "splines",
        "model.matrix(f, d)",
        "t(head(fit, 20))",
        target,
        f"f <- {written}",
    )
    return Case(
        name, data, lambda d: rs.model_matrix(formula, d), lambda X: X.head(20), 1e-10, [peer]
    )


LONG_SUM = "y ~ " + " + ".join(f"x{j + 1}" for j in range(2000))
CASES = [
    case("model_matrix, 200 x 5", "y ~ x1 + x2 + x3 + x4 + x5", gaussian_data(200, 5), 3),
    case(
        "model_matrix, spline and factors, 200,000 rows",
        "y ~ ns(x1, 4) + a * b + x2",
        mixed_data,
        8,
    ),
    case("model_matrix, `y ~ .`, 200 x 5,000", "y ~ .", gaussian_data(200, 5000), 200),
    case("model_matrix, written-out sum, 200 x 2,000", LONG_SUM, gaussian_data(200, 2000), 100),
    case("model_matrix, `y ~ .^2`, 500 x 100", "y ~ .^2", gaussian_data(500, 100), 5),
]
