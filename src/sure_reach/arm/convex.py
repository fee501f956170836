"""Convex hulls that stand for a mesh."""

import numpy as np
from scipy.spatial import ConvexHull

from sure_reach.arrays import Floats

_MOST_POINTS = 200_000
_MOST_CORNERS = 10_000
_CELLS = 300  # along the longest side of a coarser hull


def hull_corners(points: Floats) -> Floats:
    """The points that span their convex hull, which may be flat.

    The hull of a scan or of finely drawn CAD gives way to a coarser one around it.
    """
    if len(points) <= _MOST_POINTS and len(corners := _outermost(points)) <= _MOST_CORNERS:
        return corners
    low, cell = points.min(axis=0), max(np.ptp(points, axis=0).max(), 1e-6) / _CELLS
    grid = (_CELLS + 1,) * 3
    taken = np.unique(np.ravel_multi_index(((points - low) / cell).astype(int).T, grid))
    outer = _outermost(np.column_stack(np.unravel_index(taken, grid)).astype(float))
    cubes = (outer[:, None] + np.indices((2, 2, 2)).reshape(3, -1).T).reshape(-1, 3)
    return low + cell * cubes[ConvexHull(cubes).vertices]


def _outermost(points: Floats) -> Floats:
    if len(points) > 100:  # triangles share their corners, and Qhull is slow on repeated points
        points = points[np.argsort(points @ [1.0, np.e, np.pi])]
        steps = points[1:] != points[:-1]
        points = points[np.append(True, steps[:, 0] | steps[:, 1] | steps[:, 2])]
    if len(points) < 5:
        return points
    return points[ConvexHull(points, qhull_options="QJ").vertices]


def hull_triangles(corners: Floats) -> Floats:
    """(triangles, 3, 3)."""
    corners = np.resize(corners, (max(len(corners), 5), 3))
    return corners[ConvexHull(corners, qhull_options="QJ").simplices]


def drawn_by_area(triangles: Floats, count: int, rng: np.random.Generator) -> Floats:
    areas = np.linalg.norm(area_vectors(triangles), axis=1) + 1e-30
    return triangles[rng.choice(len(triangles), count, p=areas / areas.sum())]


def points_on(triangles: Floats, rng: np.random.Generator, evenness: float = 1.0) -> Floats:
    """A random point on each. With an evenness below 1 they crowd towards the edges."""
    return np.einsum("pc,pcx->px", rng.dirichlet([evenness] * 3, len(triangles)), triangles)


def area_vectors(triangles: Floats) -> Floats:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2
