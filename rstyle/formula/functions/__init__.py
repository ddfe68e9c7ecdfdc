"""The functions and operators that a formula may use. Importing a module registers its own."""

from rstyle.formula.functions import bases, elementwise, factors, responses, splines, summaries
from rstyle.formula.functions.registry import FUNCTIONS

__all__ = ["FUNCTIONS", "bases", "elementwise", "factors", "responses", "splines", "summaries"]
