import pytest

from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.planners.grid.planner import GridPlanner, learn_weights


@pytest.fixture(scope="session")
def body():
    return Body.as_described(read_arm(bundled.URDF, bundled.TIP))


@pytest.fixture(scope="session")
def weights(body):
    return learn_weights(body)


@pytest.fixture(scope="session")
def planner(body, weights):
    return GridPlanner(body, weights, room=0.02)
