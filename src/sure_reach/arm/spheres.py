"""The arm's collision model: its links' spheres and hull trees, and the pairs to keep apart."""

from dataclasses import astuple, replace

import numpy as np

from sure_reach.arm.bare_links import refuse_bodies_without_shape
from sure_reach.arm.convex import hull_corners
from sure_reach.arm.cover import Cover
from sure_reach.arm.description import Arm, Link, Spheres
from sure_reach.arm.documents import LinkPairs
from sure_reach.arm.hull_trees import with_hull_trees
from sure_reach.arm.pairs import checked_pairs, pair_array
from sure_reach.arm.poses import moved
from sure_reach.arm.robot import Robot
from sure_reach.arm.shape_cache import Arrays, cached_arrays
from sure_reach.arm.solids import solids_of
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.source_hash import source_hash

_CODE = source_hash(__name__)
MAX_SOLID_LINKS = 150
_LARGEST_LINK = 10.0  # metres
_SHORTEST_ARM = 0.25  # metres; one with a single joint has no length
_COUNT = 165  # spheres for an arm
_FINEST = 0.004  # the least tolerance worth more spheres, as a share of the arm's length
_COARSE = 0.015
_LOOSER = 1.2  # the step from one tolerance to the next
_MOST_FOR_A_LINK = 100
_MOST_ON_THE_BASE = 30  # for a link there, which may be a whole floor
_BASE_LAXNESS = 1.7  # the base never moves towards an obstacle


def with_collision_model(arm: Arm, robot: Robot, allowed: LinkPairs) -> Arm:
    """The arm with its hull trees, spheres and pairs. `allowed` holds an SRDF's pairs."""
    _check_shapes(arm)
    shaped = with_hull_trees(arm, robot)

    def fields() -> Arrays:
        spheres = _spheres(shaped, robot)
        pairs = checked_pairs(replace(shaped, spheres=spheres), allowed)
        return list(astuple(replace(spheres, checked_pairs=pairs)))

    arrays = cached_arrays(fields, _CODE, arm, sorted(map(sorted, allowed)))
    return replace(shaped, spheres=Spheres(*arrays))


def spheres_around(arm: Arm, hulls: list[Floats]) -> Floats:
    """A few that hold these convex solids of a moving link. Rows are x, y, z and the radius."""
    return _LinkSpheres([], hulls, False).rows(_COARSE * _length(arm))


def _spheres(arm: Arm, robot: Robot) -> Spheres:
    solid = {
        at: _LinkSpheres.of(link, robot) for at, link in enumerate(arm.links) if link.collisions
    }
    tolerance, most = _FINEST * _length(arm), max(_COUNT, 4 * len(solid))
    while (count := sum(link.count_for(tolerance) for link in solid.values())) > most:
        tolerance *= max(1.04, (count / most) ** 0.4)
    fitted = [link.rows(tolerance) for link in solid.values()]
    rows, owners = np.concatenate(fitted), np.repeat(list(solid), list(map(len, fitted)))
    return Spheres(rows[:, :3].copy(), rows[:, 3].copy(), owners, pair_array([]))


class _LinkSpheres:
    """The URDF's own spheres, and a cover of the link's other shapes, in its segment's frame."""

    def __init__(self, own: list[list[float]], hulls: list[Floats], is_fixed: bool) -> None:
        self._own, self._cover = np.reshape(own, (-1, 4)), Cover(hulls) if hulls else None
        self._laxness = _BASE_LAXNESS if is_fixed else 1.0
        self._most = _MOST_ON_THE_BASE if is_fixed else _MOST_FOR_A_LINK

    @classmethod
    def of(cls, link: Link, robot: Robot) -> "_LinkSpheres":
        own, hulls = [], []
        for solid in solids_of(link, robot):
            if solid.kind == "sphere":
                own.append([*(link.pose_in_segment @ solid.pose)[:3, 3], solid.half_sizes[0]])
            else:
                hulls.append(moved(hull_corners(solid.shape.vertices), link.pose_in_segment))
        return cls(own, hulls, link.rigid and not link.segment)

    def count_for(self, tolerance: float) -> int:
        if self._cover is None:
            return 0
        return len(self._cover.centres(self._laxness * tolerance, self._most))

    def rows(self, tolerance: float) -> Floats:
        """Each holds x, y, z and the radius."""
        if self._cover is None:
            return self._own
        while self.count_for(tolerance) > self._most:
            tolerance *= _LOOSER
        centres = self._cover.centres(self._laxness * tolerance, self._most)
        return np.vstack([self._own, self._cover.enclosing(self._cover.polished(centres))])


def _check_shapes(arm: Arm) -> None:
    solid = [link for link in arm.links if link.collisions]
    if not any(link.segment for link in solid):
        raise SureReachError(
            "no moving link has a <collision> or <visual> shape. Add them, or go without "
            "collision checks and obstacles with --no-collisions"
        )
    refuse_bodies_without_shape(arm)
    for link in solid:
        extent = max(np.abs(shape.vertices).max() for shape in link.collisions)
        if extent > max(_LARGEST_LINK, 3 * _length(arm)) * (1 if link.segment else 100):
            raise SureReachError(
                f"the collision shapes of link {link.name!r} extend over {extent:.4g} m. "
                'If a mesh is in millimetres, give it scale="0.001 0.001 0.001"'
            )
    if len(solid) > MAX_SOLID_LINKS:
        raise SureReachError(
            f"{len(solid)} links have collision shapes, and the limit is {MAX_SOLID_LINKS}"
        )


def _length(arm: Arm) -> float:
    return max(arm.length, _SHORTEST_ARM)
