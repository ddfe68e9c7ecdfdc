"""The results of `jam`: `base` for what all share, `sumstats` and `people` by kind of data."""
