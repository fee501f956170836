"""The surface to click on: where it lies, and whether a click has hit it. It needs no ROS."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.surroundings import PREFERRED_ROOM
from sure_reach.geometry.workspace import workspace_of
from sure_reach.learning.body import Body
from sure_reach.task.failure import RejectedError

_SAMPLES = 1000
_FRINGE = 0.02  # the share of postures whose hand is too low, or too high, to be worth a surface
_RIM = 1.03  # RViz draws a disc as a polygon inside it
_DEPTH_ERROR = 0.012  # metres; RViz reads a click's depth in steps of 6 mm


@dataclass(frozen=True, eq=False)
class Surface:
    """A disc."""

    centre: Floats
    normal: Floats
    radius: float

    def hit(self, click: Floats) -> Floats:
        """The click's place on it. RViz reports whatever is drawn under the pointer."""
        height = (click - self.centre) @ self.normal
        place = click - height * self.normal
        is_within = np.linalg.norm(place - self.centre) < self.radius + _DEPTH_ERROR
        if not (abs(height) < _DEPTH_ERROR and is_within):
            raise RejectedError("That click was not on the surface, so it is no target.")
        return place


class Surfaces:
    """Finds an arm's surface. `hands` is a sample of where its hand can be."""

    def __init__(self, body: Body) -> None:
        postures = body.arm.random_postures(_SAMPLES, np.random.default_rng(0))
        self.hands, self._space = body.hand_position(postures), workspace_of(body)
        self._headroom = _hand_depth(body, postures) + PREFERRED_ROOM

    def at(self, height: float | None = None, floor: float | None = None) -> Surface:
        """In a planar arm's plane, else level: at `height`, or where the hand clears the floor."""
        if self._space.normal.any():
            centre, normal = self._space.in_plane(np.zeros(3)), self._space.normal
        else:
            if height is None:
                reached = np.quantile(self.hands[:, 2], [_FRINGE, 1 - _FRINGE])
                height = np.clip(0.0 if floor is None else floor + self._headroom, *reached)
            centre, normal = np.array([0.0, 0.0, height]), np.array([0.0, 0.0, 1.0])
        radius = np.linalg.norm(np.cross(self.hands - centre, normal), axis=1).max()
        return Surface(centre, normal, _RIM * float(radius))


def _hand_depth(body: Body, postures: Floats) -> float:
    """How far the last link and its margin extend below the hand, in every other posture."""
    spheres, last = body.arm.spheres, len(body.arm.joints)
    if spheres is None:
        return 0.0
    segments = np.array([body.arm.links[link].segment for link in spheres.links], dtype=int)
    own = segments == segments.max(initial=0)
    if not own.any():
        return 0.0
    upwards = body.segment_poses(postures)[:, segments.max(), 2]
    bottoms = upwards[:, :3] @ spheres.centres[own].T + upwards[:, 3:] - spheres.radii[own]
    depths = body.hand_position(postures)[:, 2] - bottoms.min(axis=1)
    return float(max(np.median(depths), 0.0) + body.margins[0, last])
