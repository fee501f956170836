from pathlib import Path

import numpy as np
import pybullet_data
import pytest

from support.rig import Rig, Servo
from support.truth import Truth
from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.planners.pipeline import PREFERRED_ROOM, Planner


class Subject:
    """An arm whose URDF is right, with independent kinematics to judge it by."""

    def __init__(self, urdf, tip, start):
        self.body = Body.as_described(read_arm(urdf, tip))
        self.truth, self.start = Truth(urdf, tip), np.array(start)

    def rig(self, servo=None, body=None, start=None, **options):
        body, servo = body or self.body, Servo(start or self.start, **servo or {})
        return Rig(body, Planner(body, room=PREFERRED_ROOM), servo, **options)

    def miss(self, rig, position):
        return np.linalg.norm(self.truth.hand_position(rig.servo.links) - position)

    def targets(self, count, seed=0):
        """Hand positions of postures near enough to the start to be free."""
        shifts = np.random.default_rng(seed).uniform(-0.6, 0.6, (count, len(self.start)))
        return [self.truth.hand_position(self.start + shift) for shift in shifts]

    def least_clearance(self, rig, obstacles):
        return min(self.truth.obstacle_clearance(posture, obstacles) for posture in rig.links)


@pytest.fixture(scope="session")
def planar():
    return Subject(bundled.URDF, bundled.TIP, [0.6, -0.9, -0.8])


@pytest.fixture(scope="session")
def iiwa():
    urdf = Path(pybullet_data.getDataPath(), "kuka_iiwa", "model.urdf")
    return Subject(urdf, "lbr_iiwa_link_7", [0.0, 0.5, 0.0, -1.1, 0.0, 0.7, 0.0])


@pytest.fixture(params=["planar", "iiwa"])
def subject(request):
    return request.getfixturevalue(request.param)
