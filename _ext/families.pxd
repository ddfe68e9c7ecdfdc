"""One row of a generalized linear model: its link, variance, deviance and density."""

from libc.math cimport (
    INFINITY, M_PI, M_SQRT1_2, NAN, atan2, erfc, exp, expm1, fabs, lgamma, log, log1p, sqrt, tan,
)
from scipy.special.cython_special cimport ndtri

from rstyle._ext.elementary cimport bounded_exp, clip, plain_log


cdef enum Family:
    GAUSSIAN, BINOMIAL, POISSON, GAMMA, INVERSE_GAUSSIAN, NEGBIN


cdef enum Link:
    IDENTITY, LOG, INVERSE, INVERSE_SQUARE, SQRT, LOGIT, PROBIT, CLOGLOG, LOGLOG, CAUCHIT


cdef struct Mean:
    double mu
    double complement  # 1 - mu, which subtraction would lose in the upper tail.
    double slope  # dmu / deta


cdef inline Mean from_tail(double eta, double tail, double slope) noexcept nogil:
    """The mean under a symmetric distribution, from its smaller tail."""
    return Mean(1 - tail if eta > 0 else tail, tail if eta > 0 else 1 - tail, slope)


cdef inline Mean inverse_link(Link link, double eta) noexcept nogil:
    """Tails stop near 1e-300, so that weights stay positive. NaN outside the link's domain."""
    cdef double mu, x
    if link == LOGIT:
        x = bounded_exp(-clip(fabs(eta), 0, 690))
        mu = 1 / (1 + x)
        return from_tail(eta, x * mu, x * mu * mu)
    if link == IDENTITY:
        return Mean(eta, 1 - eta, 1)
    if link == LOG:
        mu = bounded_exp(clip(eta, -690, 700)) * (INFINITY if eta > 700 else 1.0)
        return Mean(mu, 1 - mu, mu)
    if link == PROBIT:
        x = clip(fabs(eta), 0, 37)
        return from_tail(eta, erfc(x * M_SQRT1_2) / 2, exp(-x * x / 2) / sqrt(2 * M_PI))
    if link == CLOGLOG:
        x = exp(clip(eta, -690, 6.5))
        return Mean(-expm1(-x), exp(-x), x * exp(-x))
    if link == LOGLOG:
        x = exp(clip(-eta, -690, 6.5))
        return Mean(exp(-x), -expm1(-x), x * exp(-x))
    if link == CAUCHIT:
        return from_tail(eta, atan2(1, fabs(eta)) / M_PI, 1 / (M_PI * (1 + eta * eta)))
    if link == INVERSE:
        return Mean(1 / eta, NAN, -1 / (eta * eta))
    if link == INVERSE_SQUARE:
        mu = 1 / sqrt(eta)
        return Mean(mu, NAN, -mu / (2 * eta))
    return Mean(eta * eta, NAN, 2 * eta)


cdef inline double apply_link(Link link, double mu) noexcept nogil:
    if link == IDENTITY:
        return mu
    if link == LOG:
        return log(mu)
    if link == LOGIT:
        return log(mu / (1 - mu))
    if link == PROBIT:
        return ndtri(mu)
    if link == CLOGLOG:
        return log(-log1p(-mu))
    if link == LOGLOG:
        return -log(-log(mu))
    if link == CAUCHIT:
        return tan(M_PI * (mu - 0.5))
    if link == SQRT:
        return sqrt(mu)
    return 1 / mu if link == INVERSE else 1 / (mu * mu)


cdef inline bint is_valid(Family family, Link link, double eta, Mean mean) noexcept nogil:
    cdef double margin  # One comparison of doubles, which vectorizes, unlike several.
    if family == GAUSSIAN:
        margin = 1e308 - fabs(mean.mu)
    else:
        margin = min(mean.mu, mean.complement if family == BINOMIAL else 1e300 - mean.mu)
    return (min(margin, eta) if link == SQRT else margin) > 0


cdef inline double variance(Family family, double theta, Mean mean) noexcept nogil:
    if family == BINOMIAL:
        return mean.mu * mean.complement
    if family == GAUSSIAN:
        return 1
    if family == POISSON:
        return mean.mu
    if family == NEGBIN:
        return mean.mu + mean.mu * mean.mu / theta
    return mean.mu * mean.mu * (1 if family == GAMMA else mean.mu)


cdef inline double excess(Family family, double y, Mean mean) noexcept nogil:
    """y - mu."""
    if family == BINOMIAL:
        return y * mean.complement - (1 - y) * mean.mu
    return y - mean.mu


cdef inline double x_log_y(double x, double y) noexcept nogil:
    cdef double value = x * plain_log(y)
    return 0 if x == 0 else value


cdef inline double unit_deviance(Family family, double theta, double y, Mean mean) noexcept nogil:
    cdef double mu = mean.mu
    if family == GAUSSIAN:
        return (y - mu) * (y - mu)
    if family == BINOMIAL:
        return 2 * (x_log_y(y, y / mu) + x_log_y(1 - y, (1 - y) / mean.complement))
    if family == POISSON:
        return 2 * (x_log_y(y, y / mu) - (y - mu))
    if family == GAMMA:
        return 2 * ((y - mu) / mu - log(y / mu))
    if family == INVERSE_GAUSSIAN:
        return (y - mu) * (y - mu) / (y * mu * mu)
    return 2 * (x_log_y(y, y / mu) - (y + theta) * log1p((y - mu) / (mu + theta)))


cdef inline double log_density(
    Family family, double theta, double phi, double y, double weight, double trials, Mean mean
) noexcept nogil:
    """A row's term in the log-likelihood of R's glm, where only gaussian weights are precisions."""
    cdef double mu = mean.mu, value
    if family == GAUSSIAN:
        return -(log(2 * M_PI * phi / weight) + weight * (y - mu) * (y - mu) / phi) / 2
    if family == BINOMIAL:
        value = x_log_y(y, mu) + x_log_y(1 - y, mean.complement)
        if 0 < y < 1:
            value += (
                lgamma(trials + 1) - lgamma(trials * y + 1) - lgamma(trials * (1 - y) + 1)
            ) / trials
    elif family == POISSON:
        value = x_log_y(y, mu) - mu - lgamma(y + 1)
    elif family == GAMMA:
        value = (log(y / (mu * phi)) - y / mu) / phi - log(y) - lgamma(1 / phi)
    elif family == INVERSE_GAUSSIAN:
        value = -(log(2 * M_PI * phi) + 3 * log(y) + unit_deviance(family, 0, y, mean) / phi) / 2
    else:
        value = lgamma(y + theta) - lgamma(theta) - lgamma(y + 1)
        value += x_log_y(y, mu / (mu + theta)) - theta * log1p(mu / theta)
    return weight * value
