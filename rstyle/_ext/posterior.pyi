from rstyle.arrays import Floats, Positions

class Posterior:
    def factors(self) -> tuple[Positions, Floats, Floats, Floats]: ...
