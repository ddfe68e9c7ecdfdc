from typing import Any

import numpy as np
from numpy.typing import NDArray

from rstyle.arrays import Floats

class LogitWalk:
    def __init__(self, reduced: Any, rows: Any, generator: np.random.Generator) -> None: ...
    def sample(self, burnin: int, draws: Floats, sets: NDArray[np.uint8]) -> None: ...
