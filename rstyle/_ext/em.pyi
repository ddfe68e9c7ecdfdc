from enum import IntEnum

from rstyle._ext.columns import Columns
from rstyle._ext.constraints import Constraints
from rstyle._ext.likelihood import Likelihood
from rstyle._ext.prior import Prior
from rstyle.arrays import Floats

class Status(IntEnum):
    RAISED = 0
    RUNNING = 1
    CONVERGED = 2
    EXHAUSTED = 3
    SEPARATED = 4
    STUCK = 5
    INVALID = 6
    COLLINEAR = 7

class Em:
    dispersion: float
    passes: int
    def __init__(
        self,
        columns: Columns,
        likelihood: Likelihood,
        prior: Prior,
        constraints: Constraints | None,
        start: Floats | None,
        has_intercept: bool,
        flat_checked: bool,
        epsilon: float,
        maxit: int,
    ) -> None: ...
    def take_gram(self, gram: Floats) -> None: ...
    def run(self) -> Status: ...
