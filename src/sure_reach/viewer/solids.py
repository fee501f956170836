"""Boxes, spheres and cylinders, any number of a kind in one draw call."""

from typing import Any, Literal, NamedTuple

import numpy as np
import trimesh
import viser
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.task.obstacles import Box, Cylinder, Obstacle, Sphere
from sure_reach.viewer.site import Colour, linear

Kind = Literal["sphere", "box", "cylinder"]
KINDS: tuple[Kind, ...] = ("sphere", "box", "cylinder")
OBSTACLE = (190, 80, 90)


class Solid(NamedTuple):
    kind: Kind
    position: Floats
    orientation: Floats  # x, y, z, w
    size: Floats  # full extents along its own axes

    @classmethod
    def of(cls, obstacle: Obstacle) -> "Solid":
        pose = obstacle.position, obstacle.orientation
        if isinstance(obstacle, Box):
            return cls("box", *pose, obstacle.size)
        if isinstance(obstacle, Cylinder):
            return cls("cylinder", *pose, np.array([2 * obstacle.radius] * 2 + [obstacle.length]))
        assert isinstance(obstacle, Sphere)
        return cls("sphere", *pose, np.full(3, 2 * obstacle.radius))

    def obstacle(self, name: str) -> Obstacle:
        if self.kind == "box":
            return Box(self.position, self.size, self.orientation, name)
        if self.kind == "cylinder":
            return Cylinder(self.position, self.size[0] / 2, self.size[2], self.orientation, name)
        return Sphere(self.position, self.size[0] / 2, name)


class Batch:
    def __init__(self, scene: viser.SceneApi, name: str, mesh: Any, opacity: float | None) -> None:
        self.handle = scene.add_batched_meshes_simple(
            name,
            mesh.vertices,
            mesh.faces,
            np.empty((0, 4)),
            np.empty((0, 3)),
            batched_scales=np.empty((0, 3)),
            opacity=opacity,
            lod="off",
        )

    def show(self, solids: list[Solid], colours: list[Colour]) -> None:
        positions, sizes = [solid.position for solid in solids], [solid.size for solid in solids]
        self.place(positions, [solid.orientation for solid in solids], sizes, colours)

    def place(
        self, positions: ArrayLike, orientations: ArrayLike, sizes: ArrayLike, colours: ArrayLike
    ) -> None:
        """A row for each copy. One colour may stand for all."""
        self.handle.batched_positions = _rows(positions, 3)
        self.handle.batched_wxyzs = np.roll(_rows(orientations, 4), 1, axis=1)
        self.handle.batched_scales = _rows(sizes, 3)
        self.handle.batched_colors = linear(_rows(colours, 3))


def unit_mesh(kind: Kind, fine: bool = True) -> Any:
    if kind == "sphere":
        return trimesh.creation.icosphere(subdivisions=3 if fine else 1, radius=0.5)
    mesh = trimesh.creation.box() if kind == "box" else trimesh.creation.cylinder(0.5, 1)
    mesh.unmerge_vertices()  # for sharp edges
    return mesh


def _rows(values: ArrayLike, width: int) -> Any:
    return np.reshape(values, (-1, width)).astype(np.float32)
