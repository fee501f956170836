"""Distances between convex hulls, and between trees of them, by GJK."""

from functools import lru_cache

import numpy as np

from sure_reach.arm.description import HullTree
from sure_reach.arrays import Floats, Ints
from sure_reach.kernels import kernel

_MOST_STEPS = 100
_PRECISION = 1e-6  # metres

Vector = tuple[float, float, float]
_Tree = tuple[Floats, Ints, Floats, Ints, Floats]  # a HullTree, and a ball around each hull


def tree_gaps(one: HullTree, other: HullTree, poses: Floats, enough: float) -> Floats:
    """Distances from 0 to `enough`. `poses` holds the frame of `other` in the frame of `one`."""
    return _tree_gaps(
        _with_balls(one), _with_balls(other), np.ascontiguousarray(poses), float(enough)
    )


@lru_cache(maxsize=512)
def _with_balls(tree: HullTree) -> _Tree:
    corners, firsts = tree.corners, tree.starts[:-1]
    centres = (np.minimum.reduceat(corners, firsts) + np.maximum.reduceat(corners, firsts)) / 2
    reaches = np.linalg.norm(corners - centres.repeat(np.diff(tree.starts), axis=0), axis=1)
    balls = np.column_stack([centres, np.maximum.reduceat(reaches, firsts) + tree.paddings])
    return corners, tree.starts, tree.paddings, tree.after, balls


@kernel()
def _tree_gaps(one: _Tree, other: _Tree, poses: Floats, enough: float) -> Floats:
    these, these_starts, these_paddings, these_after, these_balls = one
    those, those_starts, those_paddings, those_after, those_balls = other
    gaps, simplex = np.empty(len(poses)), np.empty((3, 3))
    # Each row is a run of siblings in one tree and a run in the other, which are still to meet.
    stack = np.empty((2 * (len(these_after) + len(those_after)) + 2, 4), np.int64)
    for index in range(len(poses)):
        pose, least = poses[index], enough
        top = _push(stack, 0, 0, len(these_after), 0, len(those_after))
        while top and least > 0:
            top -= 1
            a, a_end, b, b_end = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
            a_next, b_next = these_after[a], those_after[b]
            top = _push(stack, top, a_next, a_end, b, b_end)
            top = _push(stack, top, a, a_next, b_next, b_end)
            apart = _plus(_row(these_balls, a), -1.0, _placed(_row(those_balls, b), pose))
            if np.sqrt(_dot(apart, apart)) - these_balls[a, 3] - those_balls[b, 3] >= least:
                continue
            padding = these_paddings[a] + those_paddings[b]
            mine = these[these_starts[a] : these_starts[a + 1]]
            theirs = those[those_starts[b] : those_starts[b + 1]]
            gap = hull_distances(mine, theirs, pose, least + padding, simplex)[0] - padding
            if gap >= least:
                continue
            if a_next > a + 1 and (b_next == b + 1 or these_balls[a, 3] > those_balls[b, 3]):
                top = _push(stack, top, a + 1, a_next, b, b_next)
            elif b_next > b + 1:
                top = _push(stack, top, a, a_next, b + 1, b_next)
            else:
                least = gap
        gaps[index] = max(least, 0.0)
    return gaps


@kernel(inline="always")
def _push(stack: Ints, top: int, a: int, a_end: int, b: int, b_end: int) -> int:
    stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3] = a, a_end, b, b_end
    return top + (a < a_end and b < b_end)


@kernel()
def spanning_corners(corners: Floats, most: int, enough: float) -> tuple[Floats, float]:
    """Some of the corners, and a distance from their hull within which all others lie.

    The furthest is added until that is `enough`. Distances only shrink, so few are measured anew.
    """
    kept, bounds = np.empty((most, 3)), np.full(len(corners), np.inf)
    simplex, unmoved, count, furthest = np.empty((3, 3)), np.zeros((4, 4)), 0, 0
    unmoved[0, 0] = unmoved[1, 1] = unmoved[2, 2] = 1.0
    for index in range(len(corners)):
        if corners[index, 0] > corners[furthest, 0]:
            furthest = index
    while True:
        for axis in range(3):
            kept[count, axis] = corners[furthest, axis]
        count, bounds[furthest], padding = count + 1, 0.0, 0.0
        for index in range(len(corners)):
            if bounds[index] > padding:
                point = corners[index : index + 1]
                bounds[index] = hull_distances(kept[:count], point, unmoved, np.inf, simplex)[1]
                if bounds[index] > padding:
                    furthest, padding = index, bounds[index]
        if padding <= enough or count == most:
            return kept[:count], padding


@kernel()
def hull_distances(
    these: Floats, those: Floats, pose: Floats, enough: float, simplex: Floats, near: float = -1.0
) -> tuple[float, float]:
    """A lower and an upper bound between two hulls.

    They meet, unless the lower is `enough` or the upper is `near`.
    """
    nearest = (1.0, 0.0, 0.0)  # later, the shortest known step from `those` to `these`
    size, length, lower, upper = 0, 1.0, 0.0, np.inf
    for _ in range(_MOST_STEPS):
        step = _least_step(these, those, pose, nearest)
        lower = max(lower, _dot(step, nearest) / length)
        if lower >= min(enough, upper - _PRECISION):
            break
        nearest, size = _advance(simplex, size, step)
        upper = length = np.sqrt(_dot(nearest, nearest))
        if upper <= max(lower + _PRECISION, near):
            break
    return lower, upper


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
    return _plus(_furthest(these, _plus(zero, -1.0, along)), -1.0, _placed(own, pose))


@kernel()
def _placed(point: Vector, pose: Floats) -> Vector:
    x, y, z = _dot(_row(pose, 0), point), _dot(_row(pose, 1), point), _dot(_row(pose, 2), point)
    return x + pose[0, 3], y + pose[1, 3], z + pose[2, 3]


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
