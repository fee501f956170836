"""Tables, floors and walls that a URDF fixes to the base.

Spheres fit a wide slab badly. So only the part within the arm's reach is covered, and the spheres
may bulge out of the side that faces away from the arm, which makes them large and their tops flat.
"""

from typing import NamedTuple

import numpy as np

from sure_reach.arm.convex import beyond_plane, hull_corners, hull_triangles
from sure_reach.arm.description import Arm
from sure_reach.arm.hulls import Hull
from sure_reach.arrays import Floats

SMALLEST_FIXTURE = 0.6  # metres
_THICKEST_SLAB = 0.3  # of its width
_SPARE_REACH = 1.25  # for links that turn out longer than described


class Workspace(NamedTuple):
    """A ball that no moving link leaves."""

    centre: Floats
    radius: float

    @classmethod
    def of(cls, arm: Arm, hulls: dict[int, list[Hull]]) -> "Workspace":
        links = [0.0] + [np.linalg.norm(joint.origin[:3, 3]) for joint in arm.joints[1:]]
        travels = np.where(arm.prismatic, np.maximum(-arm.lower, arm.upper), 0.0)
        out_to = np.cumsum(links + travels)
        radius = max(
            out_to[segment - 1] + np.linalg.norm(hull.corners, axis=1).max() + hull.padding
            for link, own in hulls.items()
            if (segment := arm.links[link].segment)
            for hull in own
        )
        return cls(arm.joints[0].origin[:3, 3], _SPARE_REACH * radius)


def within_reach(hulls: list[Hull], workspace: Workspace) -> list[Hull]:
    """The hulls' parts in the cube around the workspace."""
    for side in np.vstack([np.eye(3), -np.eye(3)]):
        wall = workspace.centre - side * (workspace.radius + max(h.padding for h in hulls))
        parts = [beyond_plane(hull_triangles(hull.corners), wall, side) for hull in hulls]
        hulls = [
            Hull(hull_corners(part.reshape(-1, 3)), hull.padding)
            for hull, part in zip(hulls, parts, strict=True)
            if len(part)
        ]
        if not hulls:
            break
    return hulls


def thickened(hull: Hull, workspace: Workspace) -> Hull:
    """A slab with all that lies behind it, as seen from the arm. Other hulls stay as they are."""
    middle = hull.corners.mean(axis=0)
    axes = np.linalg.eigh(np.cov(hull.corners.T))[1].T
    thickness, width, _ = np.ptp(hull.corners @ axes.T, axis=0)
    height = (workspace.centre - middle) @ axes[0]
    if thickness > _THICKEST_SLAB * width or abs(height) <= thickness / 4:
        return hull
    behind = hull.corners - np.sign(height) * width * axes[0]
    return Hull(hull_corners(np.vstack([hull.corners, behind])), hull.padding)
