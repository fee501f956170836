"""Obstacles as kernels read them, prepared once for many checkers."""

import weakref
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.box_trees import box_tree
from sure_reach.geometry.collision.primitives import SHAPE_CODES, primitive_tables
from sure_reach.geometry.forward_kinematics import Table
from sure_reach.geometry.simd import WIDTH
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.shapes.scene import Scene

_TREE = -1  # in place of a shape's code


class ObstacleTables:
    """`fields` holds their part of a `World`."""

    def __init__(
        self, obstacles: Sequence[Primitive], numbers: Floats, head: "ObstacleTables | None" = None
    ) -> None:
        """`head` holds the first of them, and knows their names already."""
        self.obstacles, self._numbers, self._head = obstacles, numbers, head
        primitives, boxes = primitive_tables(numbers)
        for index in (numbers[:, -1] == _TREE).nonzero()[0].tolist():
            _link_tree(primitives, boxes, index, cast(Compound, obstacles[index]))
        self.fields = {"primitives": primitives, "boxes": boxes}

    @classmethod
    def of(cls, obstacles: Sequence[Primitive]) -> "ObstacleTables":
        if (scene := Scene.at_head_of(obstacles)) is None:
            return cls(obstacles, _numbers(obstacles))
        if scene not in _PREPARED:
            _PREPARED[scene] = cls(scene.obstacles, _numbers(scene.obstacles))
        return _PREPARED[scene].extended(obstacles[len(scene) :])

    def extended(self, more: Sequence[Primitive]) -> "ObstacleTables":
        if not more:
            return self
        numbers = np.concatenate([self._numbers, _numbers(more)])
        return ObstacleTables([*self.obstacles, *more], numbers, self)

    def named(self, names: Collection[str]) -> list[int]:
        first = self._head.named(names) if self._head else []
        return first + [index for name in names for index in self._by_name.get(name, ())]

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        first = len(self._head.obstacles) if self._head else 0
        for index, obstacle in enumerate(self.obstacles[first:], first):
            indices.setdefault(obstacle.name, []).append(index)
        return indices


_PREPARED = weakref.WeakKeyDictionary[Scene, ObstacleTables]()


def _numbers(obstacles: Sequence[Primitive]) -> Floats:
    rows = [
        (*at.position.tolist(), *at.orientation.tolist(), *at.extents, SHAPE_CODES[at.shape])
        if at.shape in SHAPE_CODES
        else (*at.position.tolist(), *at.orientation.tolist(), *_extents(at), _TREE)
        for at in obstacles
    ]
    return np.array(rows, np.float64).reshape(-1, 11)


def _extents(compound: Any) -> list[float]:
    root = box_tree(compound).nodes[:1]
    half = np.abs(np.vstack([root["low"], root["high"]])).max(axis=0, initial=0)
    return [2 * (length + compound.skin) for length in half.tolist()]


def _link_tree(primitives: Table, boxes: Table, index: int, compound: Compound) -> None:
    """By its addresses, since a copy for each checker would take longer than most plans."""
    tree, row = box_tree(compound), primitives[index]
    if not len(tree.nodes):
        boxes[index // WIDTH, ..., index % WIDTH] = np.nan  # which nothing overlaps
        return
    row["nodes"], row["pieces"] = tree.nodes.ctypes.data, tree.pieces.ctypes.data
    row["corners"], row["skin"] = tree.pieces.shape[1], row["skin"] + compound.skin
    weakref.finalize(primitives, len, tree)  # keeps the tree for as long as the table
