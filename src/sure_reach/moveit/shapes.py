"""A collision object's shapes, as our primitives."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sure_reach.arm.poses import inverse, moved, turn_z_onto
from sure_reach.arrays import Floats
from sure_reach.moveit.fields import Fields, pose_fields, pose_of, xyz
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes import Box, Cylinder, Mesh, Sphere
from sure_reach.task.shapes.mesh import MAX_TRIANGLES
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.task import check_obstacle_count
from sure_reach.task.values import finite_vector, placed, pose_matrix

BOX, SPHERE, CYLINDER, CONE = 1, 2, 3, 4  # as in `SolidPrimitive`
# The lists of shapes in a `CollisionObject`, and those of their poses.
POSES = {"primitives": "primitive_poses", "meshes": "mesh_poses", "planes": "plane_poses"}
_DIMENSIONS = {BOX: 3, SPHERE: 1, CYLINDER: 2, CONE: 2}
_SIDES = 32  # of the pyramid around a cone
_PLANE = (20.0, 20.0, 2e-4)  # metres, of the plate that stands for one
_ORIGIN = (0.0, 0.0, 0.0)


class Shape(NamedTuple):
    kind: str  # a key of `POSES`
    given: Any  # its message, or that one's fields
    solid: Primitive  # in its own frame
    pose: Floats  # in its object's

    def part(self, frame: Floats, name: str) -> Primitive:
        """For an object with this pose."""
        part = placed(self.solid, frame @ self.pose)
        if self.kind == "planes":  # its middle is the point nearest to the arm
            pose = pose_matrix(part.position, part.orientation)
            part.position = moved(inverse(pose)[None, :3, 3] * [1, 1, 0], pose)[0]
        part.name = name
        return part

    def inset(self, metres: float) -> "Shape":
        """Smaller by that much on each side of its bounding box, though by half at most."""
        solid = self.solid
        if not isinstance(solid, Mesh):
            size = np.maximum(np.subtract(solid.extents, 2 * metres), np.divide(solid.extents, 2))
            return self._replace(solid=solid.sized(solid.position, size, solid.orientation, ""))
        corners = solid.corners()
        size, middle = np.ptp(corners, axis=0), (corners.min(axis=0) + corners.max(axis=0)) / 2
        shares = 1 - 2 * metres / size.clip(4 * metres)
        triangles = middle + (solid.triangles - middle) * shares
        return self._replace(solid=Mesh(triangles, solid.position, solid.orientation))


def shapes_of(message: Any) -> list[Shape]:
    """Of a `CollisionObject`. As in MoveIt, a shape that lacks a pose is at the object's."""
    check_obstacle_count(sum(len(getattr(message, kind)) for kind in POSES))
    shapes = []
    for kind, field in POSES.items():
        given, poses = getattr(message, kind), list(_poses(message, field))
        if len(poses) > len(given):
            raise RejectedError(f"It has more {field} than {kind}.")
        poses += [np.eye(4)] * (len(given) - len(poses))
        shapes += [
            Shape(kind, *at) for at in zip(given, map(_SOLIDS[kind], given), poses, strict=True)
        ]
    return shapes


def rearranged(shapes: tuple[Shape, ...], message: Any) -> tuple[Shape, ...]:
    """With the poses that a `MOVE` has, if any."""
    poses = [pose for field in POSES.values() for pose in _poses(message, field)]
    if not poses:
        return shapes
    if len(poses) != len(shapes):
        raise RejectedError(f"It has {len(shapes)} shapes, but {len(poses)} poses came for them.")
    ordered = (shape for kind in POSES for shape in shapes if shape.kind == kind)
    return tuple(shape._replace(pose=pose) for shape, pose in zip(ordered, poses, strict=True))


def shape_fields(shapes: tuple[Shape, ...]) -> Fields:
    fields: Fields = {}
    for shape in shapes:
        fields.setdefault(shape.kind, []).append(shape.given)
        fields.setdefault(POSES[shape.kind], []).append(pose_fields(shape.pose))
    return fields


def shape_for(part: Primitive) -> Shape:
    """For one whose message is lost."""
    pose = pose_matrix(part.position, part.orientation)
    solid = placed(part, inverse(pose))
    if isinstance(part, Mesh):
        vertices = [dict(zip("xyz", at, strict=True)) for at in part.corners().tolist()]
        faces = np.arange(len(vertices)).reshape(-1, 3).tolist()
        given = {"vertices": vertices, "triangles": [{"vertex_indices": at} for at in faces]}
        return Shape("meshes", given, solid, pose)
    x, y, z = part.extents
    kinds = {"box": (BOX, [x, y, z]), "sphere": (SPHERE, [x / 2])}
    kind, dimensions = kinds.get(part.shape, (CYLINDER, [z, x / 2]))
    return Shape("primitives", {"type": kind, "dimensions": dimensions}, solid, pose)


def solid_of(primitive: Any, least: float = 0.0) -> Primitive:
    """Of a `SolidPrimitive`, whose dimensions of 0 count as `least`."""
    if (count := _DIMENSIONS.get(kind := primitive.type)) is None:
        raise RejectedError(
            f"A primitive's type must be BOX, SPHERE, CYLINDER or CONE, not {kind}."
        )
    sizes = finite_vector("A primitive's dimensions", list(primitive.dimensions)[:count], count)
    if (sizes := np.where(sizes == 0, least, sizes)).min() <= 0:
        raise RejectedError(f"A primitive's dimensions must be above 0, not {sizes.tolist()}.")
    if kind == BOX:
        return Box(_ORIGIN, sizes)
    if kind == SPHERE:
        return Sphere(_ORIGIN, sizes[0])
    return Cylinder(_ORIGIN, sizes[1], sizes[0]) if kind == CYLINDER else _cone(*sizes)


def _poses(message: Any, field: str) -> Iterator[Floats]:
    return (pose_of("a shape", pose) for pose in getattr(message, field))


def _cone(height: float, radius: float) -> Mesh:
    turns, wider = np.linspace(0, 2 * np.pi, _SIDES + 1), radius / np.cos(np.pi / _SIDES)
    rim = np.column_stack([wider * np.cos(turns), wider * np.sin(turns), 0 * turns - height / 2])
    apex = np.tile([0, 0, height / 2], (_SIDES, 1))
    sides, base = np.stack([rim[:-1], rim[1:], apex], 1), np.stack([rim[1:], rim[:-1], -apex], 1)
    return Mesh(np.vstack([sides, base]))


def _mesh(mesh: Any) -> Mesh:
    if not 0 < len(mesh.triangles) <= MAX_TRIANGLES:
        raise RejectedError(f"A mesh needs 1 to {MAX_TRIANGLES:,} triangles.")
    faces = np.array([triangle.vertex_indices for triangle in mesh.triangles])
    if faces.max() >= len(mesh.vertices):
        raise RejectedError(f"A mesh of {len(mesh.vertices)} vertices uses vertex {faces.max()}.")
    return Mesh(np.array([xyz(vertex) for vertex in mesh.vertices])[faces])


def _plate(plane: Any) -> Box:
    numbers = finite_vector("A plane's coefficients", list(plane.coef), 4)
    if (length := np.linalg.norm(numbers[:3])) < 1e-9:
        raise RejectedError("A plane's normal must not be zero.")
    normal = numbers[:3] / length
    return Box(-numbers[3] / length * normal, _PLANE, turn_z_onto(normal))


_SOLIDS: dict[str, Callable[[Any], Primitive]] = {
    "primitives": solid_of,
    "meshes": _mesh,
    "planes": _plate,
}
