from typing import Any

from rstyle._ext.engine import Engine
from rstyle._ext.loss import Loss
from rstyle.arrays import Floats, Positions

class Shrinkage(Engine):
    sigma: float
    passes: int
    def __init__(
        self,
        loss: Loss,
        lengths: Floats,
        edges: Positions,
        prior: Any,
        b_sigma: float,
        count: float,
        tolerance: float,
    ) -> None: ...
    def iterate(self, epsilon: float, maxit: int) -> bool: ...
    def estimates(self) -> tuple[Floats, Floats]: ...
