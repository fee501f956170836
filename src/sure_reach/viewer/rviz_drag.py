"""Which of the pointer's doings on RViz's handle are targets. It needs no ROS."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace

_LEAST_DRAG = 0.02  # a share of the arm's size: a few pixels
_LEAST_MOVE = 1e-5  # metres


class Drag:
    """RViz reports a pose before each press, and in every frame until the release, moved or not.

    A mere click shifts that pose by about a pixel. So a drag begins only some way from the press.
    """

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self.place: Floats | None = None  # where the handle belongs
        self.is_held = False
        self._last = np.zeros(3)
        self._threshold = np.inf  # how far from `_last` the next target must be

    def put(self, place: Floats) -> None:
        if not self.is_held:
            self.place = place

    def press(self, place: Floats) -> None:
        self.is_held, self._last = True, self._space.in_plane(place)
        self._threshold = _LEAST_DRAG * self._space.size

    def move(self, place: Floats) -> Floats | None:
        """The target to send, if any."""
        place = self._space.in_plane(place)
        if not self._threshold < np.linalg.norm(place - self._last) < np.inf:
            return None
        self.place = self._last = place
        self._threshold = _LEAST_MOVE
        return place

    def release(self) -> None:
        """Also for a stop: a drag that goes on after it must not start the arm again."""
        self.is_held, self._threshold = False, np.inf
