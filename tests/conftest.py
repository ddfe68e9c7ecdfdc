import pytest
from matplotlib import pyplot

from tests.simulate import study


@pytest.fixture
def data():
    return study()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
