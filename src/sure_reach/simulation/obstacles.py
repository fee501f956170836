"""The obstacles that stand still, of which PyBullet gets only those near something that moves."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from hashlib import blake2b

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.simulation.client import Client
from sure_reach.simulation.layout import Box, Layout
from sure_reach.simulation.multibody import STANDING
from sure_reach.simulation.shapes import primitive_shape, shell_shape, surface_shapes
from sure_reach.task.shapes.cloud import Boxes, Cloud
from sure_reach.task.shapes.mesh import Mesh
from sure_reach.task.shapes.obstacle import Primitive

NEAR = 0.03  # metres
_MOST_NEAR = 400
_PARKING = (0.0, 0.0, -1e4)
_DEEPEST_TOUCH = 0.002  # metres; a deeper overlap would throw the two apart

Overlap = tuple[int, int, int]  # a moving body, its link, and an obstacle's body


class Obstacles:
    """A step of PyBullet takes longer with each body, however far away it is.

    An obstacle that appears inside a link is not solid for that link until they have parted.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self.layouts: Sequence[Layout] = ()
        self.parts: dict[int, Primitive] = {}  # by body
        self.overlaps: set[Overlap] = set()
        self._bodies: dict[Hashable, list[tuple[int, int]]] = {}  # shapes and bodies
        self._spares: dict[int, list[int]] = {}  # by shape
        self._shells: dict[Hashable, int] = {}
        self._shapes: dict[Hashable, list[int]] = {}  # PyBullet never frees one

    def within(self, low: Floats, high: Floats) -> Iterator[Primitive]:
        for layout in self.layouts:
            for index in np.unique(layout.owners[layout.within(low, high)]):
                yield layout.parts[index]

    def gather(self, boxes: Sequence[Box], movers: Mapping[int, Sequence[int]]) -> None:
        """Call it before anything has moved by `NEAR`. `movers` has each moving body's links."""
        wanted = {}
        for layout in self.layouts:
            for piece in layout.near(boxes, NEAR, _MOST_NEAR):
                part, centre = layout.parts[layout.owners[piece]], layout.centres[piece]
                place = part.position if isinstance(part, Mesh) else centre
                key = (part.label, _form(part), place.tobytes(), part.orientation.tobytes())
                wanted[key] = part, place
        for gone in self._bodies.keys() - wanted.keys():
            for shape, body in self._bodies.pop(gone):
                self._remove(shape, body)
        for key, (part, place) in wanted.items():
            if key not in self._bodies:
                self._bodies[key] = [
                    (at, self._add(part, at, place)) for at in self._shapes_of(part)
                ]
                self.excuse(movers, [body for _, body in self._bodies[key]])
        for mover, link, body in list(self.overlaps):
            if not self._client.getClosestPoints(mover, body, 0.0, link):
                self._make_solid((mover, link, body))

    def excuse(self, movers: Mapping[int, Sequence[int]], bodies: Sequence[int]) -> None:
        for mover, links in movers.items():
            for body in bodies:
                for point in self._client.getClosestPoints(mover, body, 0.0):
                    if point[8] < -_DEEPEST_TOUCH and point[3] in links:
                        self.overlaps.add((mover, point[3], body))
                        self._client.setCollisionFilterPair(mover, body, point[3], -1, False)

    def forget(self, body: int) -> None:
        """Call it before any body is removed, since the next one gets its number."""
        for overlap in [at for at in self.overlaps if body in (at[0], at[2])]:
            self._make_solid(overlap)

    def moving_shape(self, part: Primitive) -> int:
        if not isinstance(part, Mesh):
            return self._shapes_of(part)[0]
        if (form := _form(part)) not in self._shells:
            self._shells[form] = shell_shape(self._client, part.triangles)
        return self._shells[form]

    def _shapes_of(self, part: Primitive) -> list[int]:
        if (form := _form(part)) not in self._shapes:
            self._shapes[form] = (
                list(surface_shapes(self._client, part.triangles))
                if isinstance(part, Mesh)
                else [primitive_shape(self._client, *form)]
            )
        return self._shapes[form]

    def _add(self, part: Primitive, shape: int, place: Floats) -> int:
        client = self._client
        if self._spares.get(shape):
            body = self._spares[shape].pop()
            client.resetBasePositionAndOrientation(body, place, part.orientation)
        else:
            body = client.createMultiBody(
                0, shape, client.plain_look, place, part.orientation, useMaximalCoordinates=1
            )
        client.setCollisionFilterGroupMask(body, -1, STANDING, 1)
        if isinstance(part, Mesh):
            client.changeDynamics(body, -1, collisionMargin=0.0)
        self.parts[body] = part
        return body

    def _remove(self, shape: int, body: int) -> None:
        """PyBullet keeps some memory of each, which adds up under a camera's clouds."""
        self.forget(body)
        is_point = isinstance(self.parts.pop(body), Cloud | Boxes)
        if is_point and sum(map(len, self._spares.values())) < _MOST_NEAR:
            self._client.resetBasePositionAndOrientation(body, _PARKING, (0, 0, 0, 1))
            self._spares.setdefault(shape, []).append(body)
        else:
            self._client.removeBody(body)

    def _make_solid(self, overlap: Overlap) -> None:
        self.overlaps.remove(overlap)
        self._client.setCollisionFilterPair(overlap[0], overlap[2], overlap[1], -1, True)


def _form(part: Primitive) -> tuple[str, tuple[float, ...]]:
    """What tells the shape of its pieces from any other."""
    if isinstance(part, Cloud):
        return "sphere", (2 * part.radius,) * 3
    if isinstance(part, Boxes):
        return "box", tuple(part.size)
    return part.derived(_digest) if isinstance(part, Mesh) else part.shape, part.extents


def _digest(mesh: Mesh) -> str:
    return blake2b(mesh.triangles.tobytes()).hexdigest()
