"""Links' and obstacles' shapes, as PyBullet takes them."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull, HalfspaceIntersection, QhullError
from scipy.spatial.transform import Rotation

from sure_reach.arm.convex import hull_corners
from sure_reach.arm.description import Hull
from sure_reach.arm.poses import moved
from sure_reach.arm.solids import Solid
from sure_reach.arrays import Floats
from sure_reach.simulation.client import Client

# PyBullet's own limits.
_MOST_PRIMITIVES = 16
_MOST_TRIANGLES = 40_000
_HULL_PADDING = 0.001

_SHELL_CELLS = 10  # along a loose mesh's longest side


def primitive_shape(client: Client, kind: str, extents: Sequence[float]) -> int:
    half, code = np.divide(extents, 2), getattr(client, f"GEOM_{kind.upper()}")
    return int(
        client.createCollisionShape(code, radius=half[0], halfExtents=half, height=2 * half[2])
    )


def primitive_groups(client: Client, solids: Sequence[Solid], pose: Floats) -> Iterator[int]:
    for start in range(0, len(solids), _MOST_PRIMITIVES):
        group = solids[start : start + _MOST_PRIMITIVES]
        poses = pose @ np.array([solid.pose for solid in group])
        half_sizes = np.array([solid.half_sizes for solid in group])
        yield client.createCollisionShapeArray(
            [getattr(client, f"GEOM_{solid.kind.upper()}") for solid in group],
            radii=half_sizes[:, 0].tolist(),
            halfExtents=half_sizes.tolist(),
            lengths=(2 * half_sizes[:, 2]).tolist(),
            collisionFramePositions=poses[:, :3, 3].tolist(),
            collisionFrameOrientations=quaternions(poses),
        )


def hulls_shape(client: Client, hulls: Sequence[Hull], pose: Floats) -> int:
    return _compound(client, [moved(_before_padding(hull), pose) for hull in hulls])


def surface_shapes(client: Client, triangles: Floats) -> Iterator[int]:
    """They are exact, but only a body that stands still can have them."""
    for start in range(0, len(triangles), _MOST_TRIANGLES):
        corners = triangles[start : start + _MOST_TRIANGLES].reshape(-1, 3)
        yield client.createCollisionShape(
            client.GEOM_MESH, vertices=corners.tolist(), indices=list(range(len(corners)))
        )


def shell_shape(client: Client, triangles: Floats) -> int:
    """A hull for each patch of a surface, so that a cup that moves is still hollow."""
    from trimesh.remesh import subdivide_to_size  # slow to import

    corners = triangles.reshape(-1, 3)
    cell = max(np.ptp(corners, axis=0).max(), 1e-6) / _SHELL_CELLS
    corners, faces = subdivide_to_size(corners, np.arange(len(corners)).reshape(-1, 3), cell)[:2]
    small = corners[faces]
    patches = np.unique(small.mean(axis=1) // cell, axis=0, return_inverse=True)[1].ravel()
    groups = np.split(small[patches.argsort()], np.bincount(patches).cumsum()[:-1])
    return _compound(client, [hull_corners(group.reshape(-1, 3)) for group in groups])


def quaternions(poses: Floats) -> list[list[float]]:
    return list(Rotation.from_matrix(poses[:, :3, :3]).as_quat().tolist())


def _compound(client: Client, hulls: Sequence[Floats]) -> int:
    """PyBullet makes one shape of many hulls only from a file, with an object for each."""
    lines, count = [], 0
    for number, corners in enumerate(hulls):
        lines += [f"o hull{number}", *(f"v {x:.7f} {y:.7f} {z:.7f}" for x, y, z in corners)]
        # Faces only have to name each corner.
        faces = np.resize(np.arange(len(corners)), (-(-len(corners) // 3), 3)) + count + 1
        lines += [f"f {a} {b} {c}" for a, b, c in faces]
        count += len(corners)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "hulls.obj").write_text("\n".join(lines) + "\n")
        return int(client.createCollisionShape(client.GEOM_MESH, fileName=str(path)))


def _before_padding(hull: Hull) -> Floats:
    """Corners that give the hull once PyBullet has padded it, unless it is too thin."""
    if hull.padding > _HULL_PADDING:
        from trimesh.creation import icosphere

        ball = (hull.padding - _HULL_PADDING) * icosphere(subdivisions=2).vertices
        return hull_corners((hull.corners[:, None] + ball).reshape(-1, 3))
    try:
        faces = ConvexHull(hull.corners).equations
        faces[:, 3] += _HULL_PADDING - hull.padding
        inner = HalfspaceIntersection(faces, hull.corners.mean(axis=0), qhull_options="QJ")
    except QhullError:
        return hull.corners
    return hull_corners(np.unique(inner.intersections.round(6), axis=0))
