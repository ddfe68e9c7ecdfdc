class Likelihood:
    pearson: float
