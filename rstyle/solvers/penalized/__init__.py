"""Penalized regressions on the coordinate-descent engine.

`training` standardizes the rows, `problem` joins them to a `penalty` and traces a `path`, helped by
`screen` and `rotation`. `elasticnet`, `spikeslab` and `twolevel` are the estimators.
"""
