"""A place for the hand."""

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.task.regions import PoseRegion, Target
from sure_reach.task.values import finite_vector, unit_quaternion

_ANY_ORIENTATION = np.array([0, 0, 0, np.inf, np.inf, np.inf])
_NEAR_THE_PLANE = 0.1  # of the arm's size


class HandTarget(Target):
    """A position in metres, and optionally an orientation (x, y, z, w), in the root frame."""

    key = "position"

    def __init__(self, position: ArrayLike, orientation: ArrayLike | None = None) -> None:
        self.position = finite_vector("The target's position", position, 3)
        self.orientation = (
            None
            if orientation is None
            else unit_quaternion("The target's orientation", orientation)
        )

    def region(self, body: Body) -> PoseRegion:
        if self.orientation is None:
            return PoseRegion(self.position, bounds=_ANY_ORIENTATION)
        return PoseRegion(self.position, self.orientation)


def as_target(target: Target | ArrayLike) -> Target:
    """Three bare numbers are a position for the hand."""
    return target if isinstance(target, Target) else HandTarget(target)


def clicked_target(body: Body, position: Floats) -> HandTarget:
    """A click lands on whatever is drawn, so one near a planar arm's plane is meant for that."""
    space = workspace_of(body)
    is_near = abs(space.height(position)) <= _NEAR_THE_PLANE * space.size
    return HandTarget(space.in_plane(position) if is_near else position)
