import numpy as np

from rstyle.arrays import Floats, Positions

def polya_gamma(
    generator: np.random.Generator, counts: Positions, tilts: Floats, out: Floats
) -> None: ...
