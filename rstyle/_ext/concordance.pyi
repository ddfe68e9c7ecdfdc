from rstyle._ext.risksets import RiskSets
from rstyle.arrays import Floats, Positions

def concordant_pairs(sets: RiskSets, rank: Positions) -> Floats: ...
