"""Bayesian selection among the SNPs of a region.

`space` joins statistics to a `prior` over models. `search` enumerates or samples them and `forward`
picks one; `sets` makes credible sets of the outcome. `mapper` does that for every region, and
learns from `annotations`. `people` serves individual data; `simulated` cross-validates without any.
"""
