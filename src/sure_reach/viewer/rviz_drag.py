"""Which of the pointer's doings on a handle in RViz are drags. Poses are 4 x 4."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace

_LEAST_DRAG = 0.02  # a share of the arm's size: a few pixels
_LEAST_TURN = 0.04  # radians
_LEAST_CHANGE = 1e-5  # metres and radians


class Drag:
    """RViz reports a pose before each press, and in every frame until the release, moved or not.

    A mere click shifts that pose by about a pixel. So a drag begins only some way from the press.
    """

    def __init__(self, space: Workspace) -> None:
        self._least_shift = _LEAST_DRAG * space.size
        self.start: Floats | None = None  # the pose at the press, while the button is down
        self._last = np.eye(4)
        self.has_shifted = self.has_turned = False

    def press(self, pose: Floats) -> None:
        self.start = self._last = pose
        self.has_shifted = self.has_turned = False

    def move(self, pose: Floats) -> bool:
        """Whether it has been dragged to a new pose."""
        if self.start is None or np.abs(pose - self._last).max() < _LEAST_CHANGE:
            return False
        self.has_shifted |= bool(np.linalg.norm((pose - self.start)[:3, 3]) > self._least_shift)
        self.has_turned |= bool(turn_between(pose, self.start) > _LEAST_TURN)
        if is_drag := self.has_shifted or self.has_turned:
            self._last = pose
        return is_drag

    def release(self) -> None:
        """Also for a stop: a drag that goes on after it must not start the arm again."""
        self.start = None


def turn_between(poses: Floats, other: Floats) -> Floats:
    """Radians, for (..., 4, 4) poses."""
    cosines = ((poses[..., :3, :3] * other[:3, :3]).sum(axis=(-2, -1)) - 1) / 2
    return np.arccos(np.clip(cosines, -1, 1))
