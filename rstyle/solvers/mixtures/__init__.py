"""Regressions on a mixture of exposures.

`reduction` takes the covariates out of the `candidates`, and `averaging` finds the posterior over
sets of them. `index` finds the weights of a weighted quantile sum.
"""
