"""Whether two links' hulls or spheres touch, at many postures."""

import numpy as np

from sure_reach.arm.gjk import hulls_within
from sure_reach.arm.hulls import Hull
from sure_reach.arm.poses import moved
from sure_reach.arrays import Bools, Floats
from sure_reach.kernels import kernel


def hulls_touch(these: list[Hull], those: list[Hull], poses: Floats, gap: float = 0.0) -> Bools:
    """Where they come within `gap`. `poses` holds the frame of `those` in the frame of `these`."""
    touch = np.zeros(len(poses), bool)
    bounds = [_bound(hull) for hull in these]
    for other in those:
        centre, radius = _bound(other)
        centres = moved(centre[None], poses)[:, 0]
        for one, (own_centre, own_radius) in zip(these, bounds, strict=True):
            near = np.linalg.norm(centres - own_centre, axis=1) <= radius + own_radius + gap
            open_ = near & ~touch
            reach = gap + one.padding + other.padding
            touch[open_] = hulls_within(one.corners, other.corners, poses[open_], float(reach))
    return touch


def _bound(hull: Hull) -> tuple[Floats, float]:
    centre = (hull.corners.min(axis=0) + hull.corners.max(axis=0)) / 2
    return centre, np.linalg.norm(hull.corners - centre, axis=1).max() + hull.padding


@kernel()
def spheres_touch(these: Floats, those: Floats, poses: Floats, gap: float) -> Bools:
    """(poses, these + those): which spheres come within `gap` of one of the other link's."""
    touch = np.zeros((len(poses), len(these) + len(those)), np.bool_)
    for index in range(len(poses)):
        p = poses[index]
        for other in range(len(those)):
            u, v, w = those[other, 0], those[other, 1], those[other, 2]
            x = p[0, 0] * u + p[0, 1] * v + p[0, 2] * w + p[0, 3]
            y = p[1, 0] * u + p[1, 1] * v + p[1, 2] * w + p[1, 3]
            z = p[2, 0] * u + p[2, 1] * v + p[2, 2] * w + p[2, 3]
            for one in range(len(these)):
                a, b, c = these[one, 0] - x, these[one, 1] - y, these[one, 2] - z
                if a * a + b * b + c * c <= (these[one, 3] + those[other, 3] + gap) ** 2:
                    touch[index, one] = touch[index, len(these) + other] = True
    return touch
