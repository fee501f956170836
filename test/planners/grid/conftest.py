import pytest

from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.planners.grid.search import NetworkSearch
from sure_reach.planners.grid.weights import learn_weights
from sure_reach.planners.pipeline import Planner


@pytest.fixture(scope="session")
def body():
    return Body.as_described(read_arm(bundled.URDF, bundled.TIP))


@pytest.fixture(scope="session")
def weights(body):
    return learn_weights(body)


@pytest.fixture(scope="session")
def planner(body, weights):
    return Planner(body, 0.02, NetworkSearch(body, weights))
