from rstyle.arrays import Floats

class Constraints:
    def __init__(self, rows: Floats, targets: Floats) -> None: ...
