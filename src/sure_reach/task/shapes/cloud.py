"""Obstacles of points."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sure_reach.arm.shapes import MAX_BYTES
from sure_reach.arrays import Floats
from sure_reach.kernels import kernel
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.compound import Compound, box_about, rows_of
from sure_reach.task.shapes.files import LocalFile, local_file
from sure_reach.task.shapes.primitives import Box
from sure_reach.task.values import MAX_MAGNITUDE, UPRIGHT, finite_vector

MAX_POINTS = 5_000_000
MOST_BALLS_SHOWN, MOST_BOXES_SHOWN = 20_000, 100_000
RADIUS = 0.01  # metres

Points = NDArray[Any]  # of float32


class Cloud(Compound):
    """A ball of `radius` about each point. `points` may name a `.npy` or `.ply` file instead.

    They are (count, 3), or (height, width, 3). Those that are NaN or infinite are skipped.
    """

    shape = "cloud"

    def __init__(
        self,
        points: str | os.PathLike[str] | ArrayLike | None = None,
        radius: float = RADIUS,
        position: ArrayLike = (0, 0, 0),
        orientation: ArrayLike = UPRIGHT,
        name: str = "",
        file: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(position, orientation, name)
        self.radius = self.checked_length("radius", radius)
        if (file is None) == (points is None):
            raise RejectedError(f"{self.name} needs either a file or points.")
        self.file: str | None = None
        if file is not None or isinstance(points, str | os.PathLike):
            found = local_file(self.name, points if file is None else file)
            self.points, self._derived = found.cached(_read, self.radius)
            self.file = str(found.path)
        else:
            self.points, self._derived = finite_points(f"The points of {self.name}", points), {}

    @property
    def skin(self) -> float:
        return self.radius

    def corners(self) -> Points:
        return self.points

    def _lightened(self) -> "Cloud | None":
        few = _some_of(self.points, MOST_BALLS_SHOWN)
        return None if few is None else Cloud(few, self.radius)

    def fields(self) -> dict[str, Any]:
        pose = {"position": self.position.tolist(), "orientation": self.orientation.tolist()}
        own = {"file": self.file} if self.file else {"points": self.points.tolist()}
        return {"shape": "cloud", **own, "radius": self.radius, **pose, "name": self.name}

    def __repr__(self) -> str:
        source = repr(self.file) if self.file else f"<{len(self.points)} points>"
        return f"Cloud({source}, {self.radius}, name={self.name!r})"


class Boxes(Compound):
    """A box of one `size` about each point, as a `CUBE_LIST` marker has them."""

    shape = "boxes"

    def __init__(
        self,
        points: ArrayLike,
        size: ArrayLike,
        position: ArrayLike = (0, 0, 0),
        orientation: ArrayLike = UPRIGHT,
        name: str = "",
    ) -> None:
        super().__init__(position, orientation, name)
        self.size = finite_vector(f"The size of {self.name}", size, 3)
        self.checked_length("size", self.size.min())
        self.points, self._derived = finite_points(f"The points of {self.name}", points), {}

    @property
    def triangles(self) -> Floats:
        """(12 * count, 3, 3), for whoever takes it as a mesh."""
        faces = Box.unit_mesh().triangles * self.size
        return (self.points[:, None, None] + faces).reshape(-1, 3, 3)

    def corners(self) -> Floats:
        signs = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
        return (self.points[:, None] + signs * self.size).reshape(-1, 3)

    def _bounds(self) -> Floats:
        return box_about(self.points, self.size / 2)

    def _lightened(self) -> "Boxes | None":
        few = _some_of(self.points, MOST_BOXES_SHOWN)
        return None if few is None else Boxes(few, self.size)


def _some_of(points: Points, most: int) -> Points | None:
    """None if they are few enough. An even stride would draw stripes."""
    if len(points) <= most:
        return None
    golden = np.arange(most) * (np.sqrt(5) - 1) / 2
    places = (np.arange(most) + (golden - np.floor(golden))) * (len(points) / most)
    return points.take(places.astype(np.int64), axis=0)


def finite_points(what: str, given: Any) -> Points:
    """A copy in float32, as cameras give them, less those that stand for no reading."""
    if isinstance(given, np.ndarray) and given.ndim == 3 and given.shape[2] == 3:
        given = given.reshape(-1, 3)
    rows = rows_of(what, given, (3,), MAX_POINTS)
    if rows.dtype not in (np.float32, np.float64):
        rows = rows.astype(np.float64)
    points = np.empty(rows.shape, np.float32)
    rows = np.ascontiguousarray(rows).view()
    rows.flags.writeable = False  # or the kernel would be compiled once more
    count = _copy_finite(rows, points)
    if count < 0:
        raise RejectedError(f"{what} must be within {MAX_MAGNITUDE:g}.")
    points = points[:count]
    points.flags.writeable = False
    return points


@kernel()
def _copy_finite(rows: NDArray[Any], points: Points) -> int:
    """How many there are, or -1 if one is too far. NumPy takes ten times as long."""
    count = 0
    for index in range(len(rows)):
        x, y, z = rows[index, 0], rows[index, 1], rows[index, 2]
        if abs(x) <= MAX_MAGNITUDE and abs(y) <= MAX_MAGNITUDE and abs(z) <= MAX_MAGNITUDE:
            points[count, 0], points[count, 1], points[count, 2] = x, y, z
            count += 1
        elif np.isfinite(x) and np.isfinite(y) and np.isfinite(z):
            return -1
    return count


def _read(file: LocalFile, radius: float) -> tuple[Points, dict[Any, Any]]:
    """The points, and the place for what is derived from them and the radius."""
    path, kind = file.path, file.path.suffix.lower()
    if kind not in (".npy", ".ply"):
        raise RejectedError(f"The cloud {path} must be a .npy or a .ply file.")
    if file.size > MAX_BYTES:
        raise RejectedError(f"The cloud {path} is over the limit of {MAX_BYTES // 10**6} MB.")
    try:
        given = np.lib.format.open_memmap(path, "r") if kind == ".npy" else _ply_points(path)
    except Exception as error:  # each parser fails in its own way
        cause = f"as a {kind} file ({str(error).rstrip('.!'):.200})"
        raise RejectedError(f"The cloud {path} cannot be read {cause}.") from error
    return finite_points(f"The points of {path}", np.asarray(given)), {}


def _ply_points(path: Path) -> Any:
    from trimesh.exchange.ply import load_ply  # slow to import

    with path.open("rb") as file:
        content = load_ply(file, fix_texture=False, skip_materials=True)
    points = content.get("vertices", np.empty((0, 3)))
    promised = content.get("metadata", {}).get("_ply_raw", {}).get("vertex", {}).get("length", 0)
    if len(points) != promised:
        raise ValueError(f"it has {len(points)} of the {promised} points that its header counts")
    return points
