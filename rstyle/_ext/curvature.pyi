from rstyle._ext.columns import Columns
from rstyle._ext.likelihood import Likelihood
from rstyle.arrays import Floats

def gram_matrix(columns: Columns, likelihood: Likelihood) -> Floats: ...
