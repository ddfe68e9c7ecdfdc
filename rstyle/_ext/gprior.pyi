from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rstyle.arrays import Floats

class Gram:
    size: int
    def __init__(
        self, diagonal: Floats, cross: Floats, rows: Floats | Callable[[int], Floats]
    ) -> None: ...

class Model:
    size: int
    capacity: int
    def __init__(self, gram: Gram, capacity: int) -> None: ...
    def visit(
        self, columns: NDArray[np.intc]
    ) -> tuple[NDArray[np.intc], float, Floats, Floats, Floats, Floats]: ...
