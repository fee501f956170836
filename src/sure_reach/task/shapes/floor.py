"""The floor that hardware keeps above, and the obstacles that stand for a part of it."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.shapes.primitives import Box
from sure_reach.task.values import pose_matrix

_NAME, _SIZE = "the floor", (20.0, 20.0, 1.0)
_FLUSH = 0.005  # metres


@lru_cache(maxsize=1)
def floor_at(height: float) -> Primitive:
    return Box((0, 0, height - _SIZE[2] / 2), _SIZE, name=_NAME)


def with_floor(names: Collection[str], obstacles: Sequence[Primitive]) -> frozenset[str]:
    """To touch a table that lies flush in the floor is to touch the floor."""
    floors = (_heights(part)[1] for part in obstacles if part.name == _NAME)
    if not names or (level := next(floors, None)) is None:
        return frozenset(names)
    spans = [_heights(part) for part in obstacles if part.name in names]
    is_flush = any(abs(top - level) <= _FLUSH and bottom + top < 2 * level for bottom, top in spans)
    return frozenset([*names, _NAME] if is_flush else names)


def _heights(part: Primitive) -> tuple[float, float]:
    """The lowest and the highest z of the box about it."""
    box = part.bounds if isinstance(part, Compound) else np.outer([-0.5, 0.5], part.extents)
    rises = box * pose_matrix(part.position, part.orientation)[2, :3]
    return part.position[2] + rises.min(axis=0).sum(), part.position[2] + rises.max(axis=0).sum()
