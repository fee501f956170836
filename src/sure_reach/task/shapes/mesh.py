"""Obstacles of triangles."""

import math
import os
import threading
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.description import Shape
from sure_reach.arm.triangles import read_apart, read_triangles
from sure_reach.arrays import Floats, Ints
from sure_reach.errors import SureReachError
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.compound import Compound, rows_of
from sure_reach.task.shapes.files import LocalFile, local_file
from sure_reach.task.values import MAX_MAGNITUDE, UPRIGHT, finite_number, finite_vector

MAX_TRIANGLES = 2_000_000
MOST_TRIANGLES_SHOWN = 50_000
_LARGEST_READ_HERE = 1_000_000  # bytes, on a side thread


class Mesh(Compound):
    """A surface, so a cup is hollow. `file` may be the (count, 3, 3) triangles themselves.

    `scale` is one factor, or one for each of its axes. `triangles` has it applied.
    """

    shape = "mesh"

    def __init__(
        self,
        file: str | os.PathLike[str] | ArrayLike | None = None,
        position: ArrayLike = (0, 0, 0),
        orientation: ArrayLike = UPRIGHT,
        scale: ArrayLike = 1.0,
        name: str = "",
        triangles: ArrayLike | None = None,
    ) -> None:
        super().__init__(position, orientation, name)
        if (file is None) == (triangles is None):
            raise RejectedError(f"{self.name} needs either a file or triangles.")
        what, factor = f"The scale of {self.name}", cast(float, scale)
        factors = [finite_number(what, factor)] * 3 if np.isscalar(scale) else scale
        self.scale = finite_vector(what, factors, 3)
        if not self.scale.all():
            raise RejectedError(f"{what} must not be 0 along any axis.")
        self.file: str | None = None
        if isinstance(file, str | os.PathLike):
            found = local_file(self.name, file)
            try:
                self.triangles, self._derived = found.cached(_read, tuple(self.scale))
            except (SureReachError, OSError) as error:
                raise RejectedError(f"Cannot use {self.name}: {str(error).rstrip('.')}.") from error
            self.file = str(found.path)
        else:
            given = triangles if file is None else file
            self.triangles = _scaled(f"The triangles of {self.name}", given, self.scale)
            self._derived, self.scale = {}, np.ones(3)

    def corners(self) -> Floats:
        return self.triangles.reshape(-1, 3)

    def _lightened(self) -> "Mesh | None":
        if len(self.triangles) <= MOST_TRIANGLES_SHOWN:
            return None
        corners = self.corners()
        shape = Shape(corners, np.arange(len(corners)).reshape(-1, 3))
        edges = self.triangles[:, 1:] - self.triangles[:, :1]
        area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).sum() / 2
        size = max(np.ptp(self.bounds, axis=0).max(), 1e-6)
        cell = np.clip(np.sqrt(3.5 * area / MOST_TRIANGLES_SHOWN), 1e-3 * size, 1e-2 * size)
        while len(shape.faces) > MOST_TRIANGLES_SHOWN:
            shape, cell = coarsened(shape, cell), 1.4 * cell
        return Mesh(shape.vertices[shape.faces] if len(shape.faces) else self.triangles[:1])

    def fields(self) -> dict[str, Any]:
        pose = {"position": self.position.tolist(), "orientation": self.orientation.tolist()}
        own = {"file": self.file} if self.file else {"triangles": self.triangles.tolist()}
        return {"shape": "mesh", **own, **pose, "scale": self.scale.tolist(), "name": self.name}

    def __repr__(self) -> str:
        source = repr(self.file) if self.file else f"<{len(self.triangles)} triangles>"
        return f"Mesh({source}, {self.position.tolist()}, name={self.name!r})"


def coarsened(shape: Shape, cell: float) -> Shape:
    """The corners within each cube of this size become one."""
    cubes = _row_numbers(np.round(shape.vertices / cell).astype(np.int64))
    sums = np.column_stack([np.bincount(cubes, column) for column in shape.vertices.T])
    faces = cubes[shape.faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    _, distinct = np.unique(_row_numbers(np.sort(faces, axis=1)), return_index=True)
    return Shape(sums / np.bincount(cubes)[:, None], faces[distinct], shape.colour)


def _row_numbers(rows: Ints) -> Ints:
    """From 0, and the same for equal rows. Sorting whole rows would hold the GIL."""
    columns = [column - column.min(initial=0) for column in rows.T]
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    numbers = columns[0] * sizes[1] + columns[1]
    if math.prod(sizes) >= 2**63:
        numbers = np.unique(numbers, return_inverse=True)[1]
    return np.unique(numbers * sizes[2] + columns[2], return_inverse=True)[1]


def _scaled(what: str, given: Any, scale: ArrayLike) -> Floats:
    triangles = rows_of(what, given, (3, 3), MAX_TRIANGLES) * np.asarray(scale, np.float64)
    if not len(triangles):
        raise RejectedError(f"{what} are missing: there is not one.")
    if not max(triangles.max(), -triangles.min()) <= MAX_MAGNITUDE:
        raise RejectedError(f"{what} must be finite and within {MAX_MAGNITUDE:g}.")
    triangles.flags.writeable = False
    return triangles


def _read(file: LocalFile, scale: tuple[float, ...]) -> tuple[Floats, dict[Any, Any]]:
    """The triangles, and the place for what is derived from them."""
    is_aside = threading.current_thread() is not threading.main_thread()
    read = read_apart if is_aside and file.size > _LARGEST_READ_HERE else read_triangles
    triangles = read(file.path)
    return _scaled(f"the triangles of {file.path}", triangles, scale), {}
