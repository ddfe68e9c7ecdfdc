import numpy as np

from rstyle.arrays import Floats, Positions

class Random:
    def __init__(self, generator: np.random.Generator) -> None: ...

def polya_gamma(
    generator: np.random.Generator, counts: Positions, tilts: Floats, out: Floats
) -> None: ...
