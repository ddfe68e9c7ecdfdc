"""Learns a penalty for each feature by maximizing a marginal likelihood.

`working` scales the data. `gaussian` and `laplace` give the evidence for some prior variances, and
`objective` ties those to the meta-features. `xtune` then fits, at a multiplier from `leave_out`.
"""
