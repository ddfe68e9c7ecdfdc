from rstyle._ext.likelihood import Likelihood
from rstyle._ext.overdispersion import ThetaSearch
from rstyle.arrays import Floats

class Glm(Likelihood):
    theta: float
    search: ThetaSearch | None
    def __init__(
        self,
        family: str,
        link: str,
        theta: float | None,
        y: Floats,
        weights: Floats,
        offset: Floats,
        has_dispersion: bool,
    ) -> None: ...

def means(link: str, eta: Floats) -> Floats: ...
def misfits(family: str, link: str, theta: float, y: Floats, eta: Floats) -> Floats: ...
def log_likelihood(
    family: str,
    link: str,
    theta: float,
    dispersion: float,
    y: Floats,
    weights: Floats,
    trials: Floats,
    eta: Floats,
) -> float: ...
