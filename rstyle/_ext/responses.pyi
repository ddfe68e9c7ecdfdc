from rstyle._ext.readout import Readout
from rstyle.arrays import Floats, Positions

def fit_responses(readout: Readout, Y: Floats) -> tuple[Positions, Floats, Floats]: ...
