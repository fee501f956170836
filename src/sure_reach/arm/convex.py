"""Convex hulls that stand for a mesh."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from sure_reach.arm.description import Shape
from sure_reach.arrays import Floats

_DEEPEST_HOLLOW = 0.06  # metres of free space that a hull may fill in
_MOST_CUTS = 5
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


def points_on(
    triangles: Floats, count: int, rng: np.random.Generator, evenness: float = 1.0
) -> Floats:
    """Random points, even by area. With an evenness below 1 they crowd towards the edges."""
    areas = np.linalg.norm(area_vectors(triangles), axis=1) + 1e-30
    chosen = triangles[rng.choice(len(triangles), count, p=areas / areas.sum())]
    return np.einsum("pc,pcx->px", rng.dirichlet([evenness] * 3, count), chosen)


def area_vectors(triangles: Floats) -> Floats:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def convex_pieces(shape: Shape) -> list[Floats]:
    """The corners of the mesh's hull or, if that would fill a frame or a bend, of its parts'."""
    return _pieces(shape.vertices[shape.faces], hull_corners(shape.vertices), _MOST_CUTS)


def _pieces(triangles: Floats, corners: Floats, cuts: int) -> list[Floats]:
    low, high = corners.min(axis=0), corners.max(axis=0)
    if not cuts or np.median(high - low) < 2 * _DEEPEST_HOLLOW:
        return [corners]
    rng = np.random.default_rng(0)
    skin = KDTree(points_on(triangles, 4000, rng))
    hollow = skin.query(points_on(hull_triangles(corners), 300, rng))[0].max()
    if hollow < max(_DEEPEST_HOLLOW, 0.05 * (high - low).max()):
        return [corners]
    across = np.eye(3)[np.argmax(high - low)]
    halves = [beyond_plane(triangles, (low + high) / 2, side * across) for side in (1, -1)]
    return [
        piece
        for half in halves
        if len(half)
        for piece in _pieces(half, hull_corners(half.reshape(-1, 3)), cuts - 1)
    ]


def beyond_plane(triangles: Floats, point: Floats, normal: Floats) -> Floats:
    """What lies on one side of a plane, and a sliver more, so that no face in it is lost."""
    from trimesh.intersections import slice_faces_plane

    faces = np.arange(3 * len(triangles)).reshape(-1, 3)
    kept = slice_faces_plane(triangles.reshape(-1, 3), faces, normal, point - 1e-6 * normal)
    return np.asarray(kept[0][kept[1]])
