"""Whether two links' hulls or spheres touch, at many postures."""

import numpy as np

from sure_reach.arm.hulls import Hull
from sure_reach.arm.poses import moved
from sure_reach.arrays import Bools, Floats
from sure_reach.kernels import kernel

_MOST_STEPS = 100
_PRECISION = 1e-5  # metres

Vector = tuple[float, float, float]


@kernel()
def hulls_within(these: Floats, those: Floats, poses: Floats, reach: float) -> Bools:
    """For each pose of `those`, whether no plane shows the hulls to be over `reach` apart."""
    within, simplex = np.ones(len(poses), np.bool_), np.empty((3, 3))
    for index in range(len(poses)):
        pose, size = poses[index], 0
        nearest = (1.0, 0.0, 0.0)  # later, the shortest known step from `those` to `these`
        for _ in range(_MOST_STEPS):
            step = _least_step(these, those, pose, nearest)
            if _dot(step, nearest) > reach * np.sqrt(_dot(nearest, nearest)):
                within[index] = False
                break
            nearest, size = _advance(simplex, size, step)
            if np.sqrt(_dot(nearest, nearest)) <= reach + _PRECISION:
                break
    return within


@kernel()
def spanning_corners(corners: Floats, most: int, enough: float) -> tuple[Floats, float]:
    """Some of the corners, and a distance from their hull within which all others lie.

    The furthest is added until that is `enough`. Distances only shrink, so few are measured anew.
    """
    kept, bounds = np.empty((most, 3)), np.full(len(corners), np.inf)
    simplex, count, furthest = np.empty((3, 3)), 0, 0
    for index in range(len(corners)):
        if corners[index, 0] > corners[furthest, 0]:
            furthest = index
    while True:
        for axis in range(3):
            kept[count, axis] = corners[furthest, axis]
        count, bounds[furthest], padding = count + 1, 0.0, 0.0
        for index in range(len(corners)):
            if bounds[index] > padding:
                bounds[index] = _distance(kept[:count], _row(corners, index), simplex)
                if bounds[index] > padding:
                    furthest, padding = index, bounds[index]
        if padding <= enough or count == most:
            return kept[:count], padding


@kernel()
def _distance(corners: Floats, point: Vector, simplex: Floats) -> float:
    """To some point of the corners' hull, which is the nearest but for `_PRECISION`."""
    nearest, size, least = (1.0, 0.0, 0.0), 0, np.inf
    for _ in range(_MOST_STEPS):
        step = _plus(_furthest(corners, _plus((0.0, 0.0, 0.0), -1.0, nearest)), -1.0, point)
        if size and _dot(step, nearest) >= least * (least - _PRECISION):
            break
        nearest, size = _advance(simplex, size, step)
        least = np.sqrt(_dot(nearest, nearest))
    return least


@kernel()
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel()
def _plus(a: Vector, factor: float, b: Vector) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel()
def _row(rows: Floats, index: int) -> Vector:
    return rows[index, 0], rows[index, 1], rows[index, 2]


@kernel()
def _furthest(corners: Floats, along: Vector) -> Vector:
    best, most = 0, -np.inf
    for index in range(len(corners)):
        distance = _dot(_row(corners, index), along)
        if distance > most:
            best, most = index, distance
    return _row(corners, best)


@kernel()
def _least_step(these: Floats, those: Floats, pose: Floats, along: Vector) -> Vector:
    """Of all steps from a point of `those` to one of `these`, the one that goes least `along`."""
    x, y, z, zero = _row(pose, 0), _row(pose, 1), _row(pose, 2), (0.0, 0.0, 0.0)
    own = _furthest(those, _plus(_plus(_plus(zero, along[0], x), along[1], y), along[2], z))
    start = _dot(x, own) + pose[0, 3], _dot(y, own) + pose[1, 3], _dot(z, own) + pose[2, 3]
    return _plus(_furthest(these, _plus(zero, -1.0, along)), -1.0, start)


@kernel()
def _advance(simplex: Floats, size: int, new: Vector) -> tuple[Vector, int]:
    """The point nearest the origin of the simplex with `new`; keeps only the corners it needs."""
    nearest, first, second = new, -1, -1
    for one in range(size):
        a = _plus(_row(simplex, one), -1.0, new)
        on_edge = _plus(new, min(max(-_dot(new, a) / (_dot(a, a) + 1e-30), 0.0), 1.0), a)
        if _dot(on_edge, on_edge) < _dot(nearest, nearest):
            nearest, first, second = on_edge, one, -1
        for other in range(one):
            b = _plus(_row(simplex, other), -1.0, new)
            area = _dot(a, a) * _dot(b, b) - _dot(a, b) ** 2
            s = (_dot(a, b) * _dot(new, b) - _dot(b, b) * _dot(new, a)) / area
            t = (_dot(a, b) * _dot(new, a) - _dot(a, a) * _dot(new, b)) / area
            on_face = _plus(_plus(new, s, a), t, b)
            if s > 0 and t > 0 and s + t <= 1 and _dot(on_face, on_face) < _dot(nearest, nearest):
                nearest, first, second = on_face, other, one
    if size == 3 and _surrounds_origin(_row(simplex, 0), _row(simplex, 1), _row(simplex, 2), new):
        return (0.0, 0.0, 0.0), size
    kept = (first >= 0) + (second >= 0)
    for axis in range(3):
        simplex[0, axis], simplex[1, axis] = simplex[first, axis], simplex[second, axis]
        simplex[kept, axis] = new[axis]
    return nearest, kept + 1


@kernel()
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    return _dot(
        a, (b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0])
    )


@kernel()
def _surrounds_origin(a: Vector, b: Vector, c: Vector, d: Vector) -> bool:
    parts = _volume(b, c, d), -_volume(a, c, d), _volume(a, b, d), -_volume(a, b, c)
    return min(parts) > 0 or max(parts) < 0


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
