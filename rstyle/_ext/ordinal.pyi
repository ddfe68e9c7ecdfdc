from rstyle._ext.likelihood import Likelihood
from rstyle.arrays import Floats

METHODS: dict[str, int]

class Ordinal(Likelihood):
    def __init__(
        self,
        method: str,
        n_levels: int,
        prior_counts: float,
        y: Floats,
        weights: Floats,
        offset: Floats,
    ) -> None: ...
    def log_likelihood(self, eta: Floats) -> float: ...

def probabilities(method: str, cuts: Floats, eta: Floats) -> Floats: ...
