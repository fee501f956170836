"""Where obstacles are, as arrays in which those near a link are found quickly."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.task.shapes.cloud import Boxes, Cloud
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import Primitive

Box = tuple[Floats, Floats]  # a pose, and (2, 3) bounds in that frame

_CELL = 0.7  # radii; wider ones would leave grooves between the balls
_FINEST_CLOUD = 0.003  # metres


class Layout:
    """A *piece* is a whole part, or one point of a cloud or of a list of boxes.

    It knows no PyBullet, so a large one can be made on a side thread.
    """

    def __init__(self, parts: Iterable[Primitive] = ()) -> None:
        self.parts = list(parts)
        self.objects: dict[str, list[int]] = {}  # parts that share a name are one object
        for index, part in enumerate(self.parts):
            self.objects.setdefault(part.label, []).append(index)
        pieces = [_pieces(part) for part in self.parts]
        turns = np.zeros((0, 3, 3))
        if self.parts:
            turns = Rotation.from_quat([part.orientation for part in self.parts]).as_matrix()
        sizes = np.reshape([size for _, size in pieces], (-1, 3, 1)) / 2
        self.owners: Ints = np.repeat(np.arange(len(pieces)), [len(at) for at, _ in pieces])
        centres = [
            points @ turn.T + part.position
            for part, turn, (points, _) in zip(self.parts, turns, pieces, strict=True)
        ]
        self.centres: Floats = np.vstack([np.zeros((0, 3)), *centres])
        self._radii = np.linalg.norm(sizes, axis=(1, 2))[self.owners]
        halves = (np.abs(turns) @ sizes)[self.owners, :, 0]
        self._lows, self._highs = (self.centres - halves).T.copy(), (self.centres + halves).T.copy()
        self._is_shown: Bools = np.ones(len(self.owners), bool)

    def parts_of(self, name: str) -> list[Primitive]:
        return [self.parts[index] for index in self.objects.get(name, ())]

    def hide(self, names: Iterable[str]) -> None:
        """Leave these objects out of all searches, in place of those before."""
        hidden = [index for name in names for index in self.objects.get(name, ())]
        self._is_shown = ~np.isin(self.owners, hidden)

    def within(self, low: Floats, high: Floats) -> Ints:
        """The pieces whose upright boxes meet this one."""
        found = self._is_shown.copy()
        for axis in range(3):
            found &= (self._lows[axis] <= high[axis]) & (self._highs[axis] >= low[axis])
        return np.flatnonzero(found)

    def near(self, boxes: Sequence[Box], distance: float, most: int) -> Ints:
        """The pieces that may be that close to one of the boxes or, of too many, the nearest."""
        if not boxes or not len(self.owners):
            return np.zeros(0, int)
        ends = np.vstack([upright_bounds(box) for box in boxes])
        found = self.within(ends.min(axis=0) - distance, ends.max(axis=0) + distance)
        centres, gaps = self.centres[found], np.full(len(found), np.inf)
        for pose, (low, high) in boxes:
            local = (centres - pose[:3, 3]) @ pose[:3, :3]
            gaps = np.minimum(gaps, np.linalg.norm(local - local.clip(low, high), axis=1))
        gaps -= self._radii[found]
        close = np.flatnonzero(gaps < distance)
        return found[close[gaps[close].argsort()[:most]]]


def upright_bounds(box: Box) -> Floats:
    """(2, 3), in the root frame."""
    pose, (low, high) = box
    centre, half = pose[:3, :3] @ (low + high) / 2, np.abs(pose[:3, :3]) @ (high - low) / 2
    return pose[:3, 3] + np.array([centre - half, centre + half])


def bounds_of(part: Primitive) -> Floats:
    """(2, 3), in its own frame."""
    return part.bounds if isinstance(part, Compound) else np.outer([-0.5, 0.5], part.extents)


def _pieces(part: Primitive) -> tuple[Any, Any]:
    """Their centres in the part's frame, and the extents of each."""
    if isinstance(part, Cloud):
        return part.derived(_spread_points), (2 * part.radius,) * 3
    if isinstance(part, Boxes):
        return part.points, part.size
    if isinstance(part, Compound):
        return part.bounds.mean(axis=0, keepdims=True), np.ptp(part.bounds, axis=0)
    return np.zeros((1, 3)), part.extents


def _spread_points(cloud: Cloud) -> Any:
    """One for each cell, since the balls of the others add little."""
    cells = (cloud.points // max(_CELL * cloud.radius, _FINEST_CLOUD)).astype(np.int64)
    keys = cells @ np.array([1, 2**21, 2**42])
    return cloud.points[np.unique(keys, return_index=True)[1]]
