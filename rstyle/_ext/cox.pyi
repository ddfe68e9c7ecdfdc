from rstyle._ext.likelihood import Likelihood
from rstyle._ext.risksets import RiskSets
from rstyle.arrays import Floats

class Cox(Likelihood):
    slides: bool
    shift: Floats
    risk: Floats
    rho: Floats
    exposure: Floats
    steps: Floats
    def __init__(self, sets: RiskSets, offset: Floats, efron: bool) -> None: ...
    def log_likelihood(self, eta: Floats) -> float: ...
    def saturated_log_likelihood(self) -> float: ...

class RightCensored(Cox): ...
class StartStop(Cox): ...
