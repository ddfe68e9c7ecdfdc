import numpy as np
from numpy.typing import NDArray

from rstyle._ext.gprior import Gram
from rstyle.arrays import Floats, Positions

class Memberships:
    def __init__(self, models: NDArray[np.intc], weights: Floats, n_snps: int) -> None: ...
    def grow(
        self, snps: Positions, pip: Floats, gram: Gram, coverage: float, min_corr: float
    ) -> tuple[Positions, float, float]: ...
