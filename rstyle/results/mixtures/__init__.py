"""The results of `bhrm`, `qgcomp` and `wqs`."""
