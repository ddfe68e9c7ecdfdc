from typing import Any

import numpy as np
from numpy.typing import NDArray

from rstyle.arrays import Floats, Positions

class LinearWalk:
    dispersion: float
    first: Floats
    second: Floats
    inclusion: Floats
    def __init__(self, reduced: Any, generator: np.random.Generator) -> None: ...
    def sample(self, burnin: int, draws: Floats, sets: NDArray[np.uint8]) -> None: ...
    def weigh(self, log_weights: Floats, sets: NDArray[np.uint8]) -> int: ...
    def describe(
        self, weights: Floats, counts: Positions, rows: Positions, draws: Floats
    ) -> None: ...
