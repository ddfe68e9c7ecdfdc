from rstyle._ext.mixture import Mixture
from rstyle.arrays import Floats, Positions

class Prior:
    def __init__(
        self,
        source: Positions,
        n_flat: int,
        spread: Floats,
        unit: Floats,
        mean: Floats,
        scale: Floats,
        df: Floats | None,
        start_sd: float,
        mixture: Mixture | None,
    ) -> None: ...
    def state(self) -> tuple[Floats, Floats, Floats, Floats]: ...
