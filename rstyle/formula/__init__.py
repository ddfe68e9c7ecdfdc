"""From an R formula and a data frame to a design matrix.

`parser` reads the text into a `tree`, `terms` expands it, `evaluate` computes its variables from a
`table`, `coding` turns them into columns, and `design` puts the matrix together.
"""
