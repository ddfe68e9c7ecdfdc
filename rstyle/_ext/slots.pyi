import numpy as np
from numpy.typing import NDArray

from rstyle._ext.finemap import Space
from rstyle.arrays import Floats

def sample_models(
    space: Space, start: int, uniforms: Floats, burnin: int
) -> tuple[Floats, NDArray[np.intc]]: ...
