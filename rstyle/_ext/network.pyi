from typing import Any

from rstyle._ext.draws import Random
from rstyle._ext.misreports import Misreports
from rstyle.arrays import Floats

class Network:
    def __init__(self, random: Random, reports: Misreports, pairs: Any, model: Any) -> None: ...
    def edge_sums(self) -> Floats: ...
