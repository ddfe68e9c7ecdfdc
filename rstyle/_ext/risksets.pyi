from rstyle.arrays import Floats, Positions

class RiskSets:
    n_times: int
    def __init__(
        self,
        stop: Floats,
        status: Floats,
        stratum: Floats,
        weight: Floats,
        start: Floats | None,
        leaving: Positions | None,
    ) -> None: ...
    def first_rows(self) -> Positions: ...
    def at_risk(self, rho: Floats, X: Floats) -> tuple[Floats, Floats]: ...
    def while_at_risk(self, at_risk: Floats, at_own: Floats) -> Floats: ...
