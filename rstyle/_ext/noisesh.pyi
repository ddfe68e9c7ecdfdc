from rstyle._ext.draws import Random
from rstyle._ext.network import Network
from rstyle.arrays import Floats

HYPER: tuple[str, ...]

class Regression: ...

class Tall(Regression):
    def __init__(self, random: Random, gram: Floats, shape: float, b_sigma: float) -> None: ...

class Wide(Regression):
    def __init__(
        self, random: Random, rows: Floats, y: Floats, shape: float, b_sigma: float
    ) -> None: ...

def run_chain(
    regression: Regression, network: Network, burnin: int, draws: int
) -> tuple[Floats, Floats, Floats]: ...
