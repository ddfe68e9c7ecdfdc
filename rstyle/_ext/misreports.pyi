from typing import Any

from rstyle._ext.draws import Random

class Misreports:
    def __init__(self, random: Random, pairs: Any, model: Any) -> None: ...

class LatentMisreports(Misreports):
    def __init__(self, random: Random, pairs: Any, model: Any, period: int) -> None: ...
