"""A place for each joint."""

from numpy.typing import ArrayLike

from sure_reach.body.body import Body
from sure_reach.task.regions import JointRegion, Target
from sure_reach.task.values import finite_vector


class PostureTarget(Target):
    """A position for each joint, from base to tip."""

    key = "posture"

    def __init__(self, posture: ArrayLike) -> None:
        self.posture = finite_vector("The target's posture", posture)

    def region(self, body: Body) -> JointRegion:
        return JointRegion(self.posture)
