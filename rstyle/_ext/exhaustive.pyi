import numpy as np
from numpy.typing import NDArray

from rstyle._ext.finemap import Space
from rstyle.arrays import Floats

def enumerate_models(
    space: Space, capacity: int
) -> tuple[Floats, Floats, NDArray[np.intc], Floats, Floats]: ...
