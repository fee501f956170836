"""The three shapes that all others are made of."""

from typing import Any

from numpy.typing import ArrayLike

from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.values import UPRIGHT, finite_vector


class Box(Primitive):
    """`size` holds the three full edge lengths."""

    shape = "box"

    def __init__(
        self, position: ArrayLike, size: ArrayLike, orientation: ArrayLike = UPRIGHT, name: str = ""
    ) -> None:
        super().__init__(position, orientation, name)
        self.size = finite_vector(f"The size of {self.name}", size, 3)
        self.checked_length("size", min(self.size.tolist()))

    @property
    def extents(self) -> tuple[float, ...]:
        return tuple(self.size.tolist())

    @classmethod
    def sized(cls, position: ArrayLike, size: Any, orientation: Any, name: str) -> Primitive:
        return cls(position, size, orientation, name)


class Sphere(Primitive):
    shape = "sphere"

    def __init__(self, position: ArrayLike, radius: float, name: str = "") -> None:
        super().__init__(position, UPRIGHT, name)
        self.radius = self.checked_length("radius", radius)

    @property
    def extents(self) -> tuple[float, ...]:
        return (2 * self.radius,) * 3

    @classmethod
    def sized(cls, position: ArrayLike, size: Any, orientation: Any, name: str) -> Primitive:
        return cls(position, max(size) / 2, name)


class Cylinder(Primitive):
    """It lies along its own z."""

    shape = "cylinder"

    def __init__(
        self,
        position: ArrayLike,
        radius: float,
        length: float,
        orientation: ArrayLike = UPRIGHT,
        name: str = "",
    ) -> None:
        super().__init__(position, orientation, name)
        self.radius, self.length = (
            self.checked_length("radius", radius),
            self.checked_length("length", length),
        )

    @property
    def extents(self) -> tuple[float, ...]:
        return 2 * self.radius, 2 * self.radius, self.length

    @classmethod
    def sized(cls, position: ArrayLike, size: Any, orientation: Any, name: str) -> Primitive:
        return cls(position, max(size[:2]) / 2, size[2], orientation, name)


PRIMITIVES: dict[str, type[Primitive]] = {kind.shape: kind for kind in (Sphere, Box, Cylinder)}
