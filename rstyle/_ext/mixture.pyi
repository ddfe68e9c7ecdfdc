from rstyle.arrays import Floats, Positions

class Pooling: ...

class Groups(Pooling):
    def __init__(self, bounds: Positions, b: Floats, weights: Floats) -> None: ...
    def set_hierarchy(
        self, strong: bool, parent_bounds: Positions, parents: Positions, next_copy: Positions
    ) -> None: ...

class Network(Pooling):
    def __init__(self, bounds: Positions, neighbours: Positions, shares: Floats) -> None: ...

class Mixture:
    def __init__(
        self, members: Positions, unit: Floats, spike: float, slab: float, pooling: Pooling
    ) -> None: ...
