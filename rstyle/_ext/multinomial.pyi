from rstyle._ext.likelihood import Likelihood
from rstyle.arrays import Floats

class Multinomial(Likelihood):
    def __init__(self, Y: Floats, weight: Floats) -> None: ...

def probabilities(eta: Floats) -> Floats: ...
