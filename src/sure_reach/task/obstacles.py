"""Things that the arm must not touch, each placed by its centre in the URDF's root frame."""

from numpy.typing import ArrayLike

from sure_reach.task.failure import RejectedError
from sure_reach.task.values import finite_number, finite_vector, unit_quaternion

UPRIGHT = (0.0, 0.0, 0.0, 1.0)


class Obstacle:
    """What all shapes share. `name` stands for the obstacle in reasons."""

    def __init__(self, position: ArrayLike, orientation: ArrayLike, name: str) -> None:
        self.name = name or type(self).__name__.lower()
        self.position = finite_vector(f"The position of {self.name}", position, 3)
        self.orientation = unit_quaternion(f"The orientation of {self.name}", orientation)

    def _extent(self, what: str, value: float) -> float:
        extent = finite_number(f"The {what} of {self.name}", value)
        if extent <= 0:
            raise RejectedError(f"The {what} of {self.name} must be above 0, not {extent:g}.")
        return extent


class Box(Obstacle):
    """`size` holds the three full edge lengths."""

    def __init__(
        self, position: ArrayLike, size: ArrayLike, orientation: ArrayLike = UPRIGHT, name: str = ""
    ) -> None:
        super().__init__(position, orientation, name)
        self.size = finite_vector(f"The size of {self.name}", size, 3)
        self._extent("size", self.size.min())


class Sphere(Obstacle):
    def __init__(self, position: ArrayLike, radius: float, name: str = "") -> None:
        super().__init__(position, UPRIGHT, name)
        self.radius = self._extent("radius", radius)


class Cylinder(Obstacle):
    """It lies along its own z."""

    def __init__(
        self,
        position: ArrayLike,
        radius: float,
        length: float,
        orientation: ArrayLike = UPRIGHT,
        name: str = "",
    ) -> None:
        super().__init__(position, orientation, name)
        self.radius = self._extent("radius", radius)
        self.length = self._extent("length", length)
