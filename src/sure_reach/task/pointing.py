"""Where an axis of the hand points, whatever the turn about that axis."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.poses import turn_z_onto
from sure_reach.arrays import Floats
from sure_reach.task.codec import Kind
from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import PoseRegion
from sure_reach.task.values import finite_vector, number_within

ANY_YAW = np.array([0, 0, 0, 0, 0, np.inf])


class Pointing(Kind):
    """The hand's `axis` lies within `tolerance` radians of `direction`, in the root frame."""

    def __init__(
        self, direction: ArrayLike, tolerance: float = 0.05, axis: ArrayLike = (0.0, 0.0, 1.0)
    ) -> None:
        self.direction = _unit("A pointing's direction", direction)
        self.tolerance = number_within("A pointing's tolerance", tolerance, 0, 2 * math.pi)
        self.axis = _unit("A pointing's axis", axis)

    def region(self, position: Floats, tolerance: float, turn_tolerance: float = 0.0) -> PoseRegion:
        return PoseRegion(
            position,
            turn_z_onto(self.direction),
            ANY_YAW,
            tolerance=tolerance,
            turn_tolerance=max(turn_tolerance, self.tolerance),
            hand_axes=turn_z_onto(self.axis),
        )

    def tilts(self, hand_poses: Floats) -> Floats:
        """The radians between axis and direction, for (..., 4, 4) poses."""
        chords = np.linalg.norm(hand_poses[..., :3, :3] @ self.axis - self.direction, axis=-1)
        return 2 * np.arcsin(np.minimum(chords / 2, 1.0))


def as_pointing(what: str, given: Any) -> Pointing:
    if isinstance(given, Pointing):
        return given
    if not isinstance(given, dict):
        raise RejectedError(f"{what} must be a pointing, with a direction, not {given!r:.80}.")
    return Pointing.from_fields(what, given)


def _unit(what: str, values: ArrayLike) -> Floats:
    vector = finite_vector(what, values, 3)
    if (length := math.hypot(*vector)) < 1e-9:
        raise RejectedError(f"{what} must not be zero.")
    return vector if abs(length - 1) < 1e-12 else vector / length
