"""Obstacles as kernels read them, prepared once for many checkers."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.primitives import SHAPE_CODES, primitive_tables
from sure_reach.task.shapes.obstacle import Primitive


class ObstacleTables:
    """`fields` holds their part of a `World`."""

    def __init__(self, obstacles: Sequence[Primitive], numbers: Floats) -> None:
        self.obstacles, self._numbers = obstacles, numbers
        primitives, boxes = primitive_tables(numbers)
        self.fields = {"primitives": primitives, "boxes": boxes}

    @classmethod
    def of(cls, obstacles: Sequence[Primitive]) -> "ObstacleTables":
        return cls(obstacles, _numbers(obstacles))

    def extended(self, more: Sequence[Primitive]) -> "ObstacleTables":
        if not more:
            return self
        numbers = np.concatenate([self._numbers, _numbers(more)])
        return ObstacleTables([*self.obstacles, *more], numbers)

    def named(self, names: Iterable[str]) -> list[int]:
        return [index for name in names for index in self._by_name.get(name, ())]

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, obstacle in enumerate(self.obstacles):
            indices.setdefault(obstacle.name, []).append(index)
        return indices


def _numbers(obstacles: Sequence[Primitive]) -> Floats:
    rows = [
        (*at.position.tolist(), *at.orientation.tolist(), *at.extents, SHAPE_CODES.get(at.shape, 0))
        for at in obstacles
    ]
    return np.array(rows, np.float64).reshape(-1, 11)
