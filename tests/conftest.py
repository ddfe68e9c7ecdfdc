import numpy as np
import pytest
from matplotlib import pyplot

from tests.simulate import study


@pytest.fixture
def data():
    return study()


@pytest.fixture(autouse=True)
def clean_slate():
    with np.errstate():  # As an oracle, lifelines changes these settings.
        yield
    pyplot.close("all")
