import numpy as np
from numpy.typing import NDArray

from rstyle._ext.gprior import Gram
from rstyle.arrays import Floats

class Space:
    n_snps: int
    most: int
    def __init__(
        self,
        gram: Gram,
        original: Floats,
        log_weights: Floats,
        log_sizes: Floats,
        *,
        tau: float,
        total: float,
        df: float,
        panel: float,
        prior_fit: float,
        max_vif: float,
    ) -> None: ...
    def additions(self, snps: NDArray[np.intc]) -> Floats: ...
    def describe(self, models: NDArray[np.intc], normals: Floats) -> tuple[Floats, Floats]: ...
