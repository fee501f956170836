"""A place for the hand."""

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.task.failure import RejectedError
from sure_reach.task.pointing import Pointing, as_pointing
from sure_reach.task.regions import PoseRegion, Target
from sure_reach.task.targets.named import NamedTarget
from sure_reach.task.values import MAX_MAGNITUDE, finite_vector, number_within, unit_quaternion

_ANY_ORIENTATION = np.array([0, 0, 0, np.inf, np.inf, np.inf])
_NEAR_THE_PLANE = 0.1  # of the arm's size


class HandTarget(Target):
    """A position, and perhaps an orientation (x, y, z, w) or a pointing, in the root frame.

    Where the hand cannot be exactly there, it may be off by the tolerances, in metres and radians.
    """

    key = "position"

    def __init__(
        self,
        position: ArrayLike,
        orientation: ArrayLike | Pointing | None = None,
        tolerance: float | None = None,
        turn_tolerance: float | None = None,
        pointing: Pointing | None = None,
    ) -> None:
        if orientation is not None and pointing is not None:
            raise RejectedError("A target has either an orientation or a pointing, not both.")
        if isinstance(orientation, Pointing):
            orientation, pointing = None, orientation
        self.position = finite_vector("The target's position", position, 3)
        self.orientation = (
            None
            if orientation is None
            else unit_quaternion("The target's orientation", orientation)
        )
        self.pointing = None if pointing is None else as_pointing("The pointing", pointing)
        self.tolerance = _tolerance("tolerance", tolerance)
        self.turn_tolerance = _tolerance("turn_tolerance", turn_tolerance)

    def region(self, body: Body) -> PoseRegion:
        metres, radians = self.tolerance or 0.0, self.turn_tolerance or 0.0
        if self.pointing is not None:
            return self.pointing.region(self.position, metres, radians)
        if self.orientation is None:
            return PoseRegion(self.position, bounds=_ANY_ORIENTATION, tolerance=metres)
        return PoseRegion(self.position, self.orientation, tolerance=metres, turn_tolerance=radians)


def _tolerance(name: str, value: float | None) -> float | None:
    return None if value is None else number_within(f"The target's {name}", value, 0, MAX_MAGNITUDE)


def as_target(target: Target | ArrayLike) -> Target:
    """Three bare numbers are a position for the hand, and a text is a posture's name."""
    if isinstance(target, str):
        return NamedTarget(target)
    return target if isinstance(target, Target) else HandTarget(target)


def clicked_target(body: Body, position: Floats) -> HandTarget:
    """A click lands on whatever is drawn, so one near a planar arm's plane is meant for that."""
    space = workspace_of(body)
    is_near = abs(space.height(position)) <= _NEAR_THE_PLANE * space.size
    return HandTarget(space.in_plane(position) if is_near else position)
