from rstyle._ext.em import Em
from rstyle._ext.posterior import Posterior
from rstyle.arrays import Floats

class Readout:
    posterior: Posterior
    def __init__(
        self,
        em: Em,
        centre: Floats,
        spread: Floats,
        mean: Floats,
        scale: Floats,
        exact_curvature: bool,
    ) -> None: ...
    def run(self, inference: bool, with_df: bool) -> tuple[Floats, float] | None: ...
