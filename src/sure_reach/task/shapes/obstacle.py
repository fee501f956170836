"""Things that the arm must not touch, and the primitives that each becomes."""

import reprlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from sure_reach.task.codec import any_fields, register, sequence
from sure_reach.task.failure import RejectedError
from sure_reach.task.task import Task, Term, check_obstacle_count
from sure_reach.task.values import (
    UPRIGHT,
    finite_number,
    finite_vector,
    placed,
    pose_matrix,
    sendable,
    unit_quaternion,
)

SHAPES: dict[str, type["Obstacle"]] = {}


class Obstacle(Term):
    """It is placed by its centre in the root frame. `name` stands for it in reasons.

    A subclass sets `shape`, its name in files, and gives its `parts`.
    """

    key = "obstacles"
    shape: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "shape" in vars(cls):
            register(SHAPES, cls.shape, cls)

    def __init__(
        self, position: ArrayLike, orientation: ArrayLike = UPRIGHT, name: str = ""
    ) -> None:
        self.name = sendable(str(name or self.shape))
        self.position = finite_vector(f"The position of {self.name}", position, 3)
        self.orientation = unit_quaternion(f"The orientation of {self.name}", orientation)

    def parts(self) -> Iterable["Obstacle"]:
        """The boxes, spheres, cylinders or other obstacles that fill it, in its own frame."""
        raise NotImplementedError

    def primitives(self) -> Sequence["Primitive"]:
        """All that the kernels, RViz, the browser and PyBullet get of it, in the root frame."""
        pose = pose_matrix(self.position, self.orientation)
        found = [placed(primitive, pose) for primitive in primitives_of(self.parts())]
        for primitive in found:
            primitive.name = self.label
        return found

    @property
    def label(self) -> str:
        """One with no name of its own is told from the others by its place."""
        if self.name != self.shape:
            return self.name
        return f"{self.name} at ({', '.join(f'{value:.3g}' for value in self.position)})"

    def checked_length(self, what: str, value: float) -> float:
        extent = finite_number(f"The {what} of {self.name}", value)
        if extent <= 0:
            raise RejectedError(f"The {what} of {self.name} must be above 0, not {extent:g}.")
        return extent

    def apply(self, task: Task) -> None:
        task.obstacles += self.primitives()

    @classmethod
    def decode(cls, request: dict[str, Any]) -> list["Obstacle"]:
        """One without a name is called by its shape and its place in the list, counted from 1."""
        check_obstacle_count(len(items := sequence("The obstacles", request[cls.key])))
        return [_decoded(item, place) for place, item in enumerate(items, start=1)]

    def fields(self) -> dict[str, Any]:
        return {"shape": self.shape} | super().fields()


class Primitive(Obstacle):
    """What the kernels and displays know: a box, a sphere, a cylinder, a mesh or a cloud."""

    @property
    def extents(self) -> tuple[float, ...]:
        """Its full lengths along its own axes."""
        raise NotImplementedError

    @classmethod
    def sized(cls, position: ArrayLike, size: Any, orientation: Any, name: str) -> "Primitive":
        """The least of its kind that holds one that is stretched to these extents."""
        raise NotImplementedError

    @classmethod
    def unit_mesh(cls, fine: bool = True) -> Any:
        """A `Trimesh` to draw, which `extents` scale."""
        from trimesh import creation  # slow to import

        if cls.shape == "sphere":
            return creation.icosphere(subdivisions=3 if fine else 1, radius=0.5)
        mesh = creation.box() if cls.shape == "box" else creation.cylinder(0.5, 1)
        mesh.unmerge_vertices()  # for sharp edges
        return mesh

    def primitives(self) -> Sequence["Primitive"]:
        return (self,)


def primitives_of(terms: Iterable[Term]) -> list[Primitive]:
    return [part for term in terms if isinstance(term, Obstacle) for part in term.primitives()]


def _decoded(given: Any, place: int) -> Obstacle:
    fields = any_fields(what := f"Obstacle {place}", given)
    named = fields.pop("shape", None)
    shape = named.strip().lower() if isinstance(named, str) else None
    if shape not in SHAPES:
        raise RejectedError(
            f"{what} needs a shape that is one of {', '.join(sorted(SHAPES))}, "
            f"not {reprlib.repr(named)}."
        )
    if (name := fields.get("name")) is None:
        name = f"obstacle {place} ({shape})"
    elif not isinstance(name, str | int):
        raise RejectedError(f"The name of obstacle {place} must be text, not {reprlib.repr(name)}.")
    if "orientation" in fields and "orientation" not in chain(*SHAPES[shape].field_names()):
        del fields["orientation"]  # it looks the same from all sides
    return SHAPES[shape].from_fields(what, fields | {"name": str(name)})
