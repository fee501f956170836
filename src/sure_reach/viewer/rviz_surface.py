"""The surface that RViz offers for clicks, and where on it the hand can be."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sure_reach.arm.poses import turn_z_onto
from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.ik import IK, NEAR
from sure_reach.geometry.postures import checker_at_rest
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.targets import HandTarget
from sure_reach.task.values import UPRIGHT

_SAMPLES = 1000
_FRINGE = 0.02  # the share of postures whose hand is too low, or too high, to be worth a surface
_RIM = 1.03  # the samples fall short of the full reach
_DEPTH_ERROR = 0.012  # metres; RViz reads a click's depth in steps of 6 mm
_SPOKES, _RINGS = 96, 48
_TRIES, _STEPS = 24, 30  # of IK, for each point


@dataclass(frozen=True, eq=False)
class Surface:
    """A disc."""

    centre: Floats
    normal: Floats
    radius: float

    @property
    def mesh(self) -> Floats:
        """(spokes, rings, 3): points all over it. The last spoke is the first again."""
        turns, radii = (
            np.linspace(0, math.tau, _SPOKES + 1),
            np.linspace(0, self.radius, _RINGS + 1),
        )
        flat = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
        spokes = Rotation.from_quat(turn_z_onto(self.normal)).apply(flat)
        return self.centre + spokes[:, None] * radii[:, None]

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
        self._body, self._postures = body, postures
        self._headroom = _hand_depth(body, postures) + PREFERRED_ROOM

    def at(self, height: float | None = None, floor: float | None = None) -> Surface:
        """In a planar arm's plane, else level: at `height`, or where the hand clears the floor."""
        if self._space.is_planar:
            centre, normal = self._space.in_plane(np.zeros(3)), self._space.normal
        else:
            if height is None:
                reached = np.quantile(self.hands[:, 2], [_FRINGE, 1 - _FRINGE])
                height = np.clip(0.0 if floor is None else floor + self._headroom, *reached)
            centre, normal = np.array([0.0, 0.0, height]), np.array([0.0, 0.0, 1.0])
        radius = np.linalg.norm(np.cross(self.hands - centre, normal), axis=1).max()
        return Surface(centre, normal, _RIM * float(radius))

    def patches(self, surface: Surface, floor: Primitive | None) -> tuple[Floats, Floats]:
        """(count, 4, 3) quadrilaterals: those that the hand reaches all over, and the others."""
        mesh = surface.mesh
        points = self._reaches(mesh.reshape(-1, 3), floor).reshape(mesh.shape[:2])
        cells = points[1:, 1:] & points[1:, :-1] & points[:-1, 1:] & points[:-1, :-1]
        found: dict[bool, list[Floats]] = {True: [], False: []}
        for at, wedge in enumerate(cells):
            for inner, outer in pairwise([0, *(np.flatnonzero(np.diff(wedge)) + 1), _RINGS]):
                corners = mesh[[at, at, at + 1, at + 1], [inner, outer, outer, inner]]
                found[bool(wedge[inner])].append(corners)
        return np.reshape(found[True], (-1, 4, 3)), np.reshape(found[False], (-1, 4, 3))

    def _reaches(self, points: Floats, floor: Primitive | None) -> Bools:
        """Whether a free posture has its hand there. IK begins at the nearest sampled hands."""
        body, found = self._body, np.zeros(len(points), bool)
        ik = IK(body, HandTarget(self._space.centre).region(body).fitted_to(body))
        checker = checker_at_rest(body, [] if floor is None else [floor])
        poses = np.column_stack([points, np.tile(UPRIGHT, (len(points), 1))])
        for seeds in KDTree(self.hands).query(points, _TRIES)[1].T:
            rows = np.flatnonzero(~found)
            attempts = ik.follow(self._postures[seeds[rows]], poses[rows], _STEPS)
            arrived = attempts.are_within(NEAR)
            found[rows[arrived]] = checker.clearance(attempts.postures[arrived], 0.001) > 0
        return found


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
