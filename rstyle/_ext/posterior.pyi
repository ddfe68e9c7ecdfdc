from rstyle.arrays import Floats, Positions

class Posterior:
    wants_exact: bool
    is_exact: bool
    def factors(self) -> tuple[Positions, Floats, Floats, Floats]: ...
