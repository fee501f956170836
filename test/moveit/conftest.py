import numpy as np
import pytest

import sure_reach as sr
from support.arms import source
from support.moveit.requests import Desk
from support.truth import Truth
from sure_reach.api.learning import panda_model


@pytest.fixture(scope="package")
def truth():
    return Truth(*source("panda"))


@pytest.fixture(scope="package")
def model():
    return panda_model(progress=False)


@pytest.fixture
def home():
    return np.array([0.0, -0.5, 0.0, -2.2, 0.0, 1.7, 0.8])


@pytest.fixture
def desk(model, home):
    with sr.simulate(model, start=home) as arm:
        yield (desk := Desk(arm))
    assert not [line for line in desk.log if "callback failed" in line]
