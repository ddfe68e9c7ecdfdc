MAX_THETA: float

class ThetaSearch:
    information: float
