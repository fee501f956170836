"""Boxes, spheres and cylinders, any number of a kind in one draw call."""

import math
from typing import Any, NamedTuple

import numpy as np
import viser
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Floats
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.viewer.site import Colour, linear

OBSTACLE, MESH, SMALL = (190, 80, 90), (225, 215, 200), (255, 140, 30)
FAULT = (255, 30, 20)
SEE_THROUGH = 0.4  # an opacity


class Solid(NamedTuple):
    kind: str  # a primitive's shape
    position: Floats
    orientation: Floats  # x, y, z, w
    size: Floats  # full extents along its own axes

    @classmethod
    def of(cls, part: Primitive) -> "Solid":
        return cls(part.shape, part.position, part.orientation, np.array(part.extents))

    def holds(self, point: Floats) -> bool:
        if math.dist(point, self.position) > math.hypot(*self.size) / 2:
            return False
        own = Rotation.from_quat(self.orientation).inv().apply(point - self.position)
        x, y, z = np.abs(2 * own / self.size)
        round_part = {"box": 0.0, "cylinder": math.hypot(x, y), "sphere": math.hypot(x, y, z)}
        return bool(max(x, y, z, round_part[self.kind]) <= 1)

    def obstacle(self, name: str) -> Primitive:
        return PRIMITIVES[self.kind].sized(self.position, self.size, self.orientation, name)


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


def _rows(values: ArrayLike, width: int) -> Any:
    return np.reshape(values, (-1, width)).astype(np.float32)
