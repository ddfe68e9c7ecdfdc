"""Linear models whose shrinkage is guided by a graph of the predictors."""
