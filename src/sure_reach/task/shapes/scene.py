"""Obstacles that are prepared once for many plans."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Obstacle, Primitive, primitives_of
from sure_reach.task.task import check_obstacle_count


class Scene(Obstacle):
    """It holds the obstacles as they were when it was made, and iterates over their primitives."""

    def __init__(self, obstacles: Iterable[Obstacle]) -> None:
        super().__init__((0, 0, 0), name="scene")
        given = list(obstacles) if isinstance(obstacles, Iterable) else [obstacles]
        for item in given:
            if not isinstance(item, Obstacle):
                raise RejectedError(f"A scene holds only obstacles, not {reprlib.repr(item):.80}.")
        self.obstacles = tuple(frozen(part) for part in primitives_of(given))
        check_obstacle_count(len(self.obstacles))
        if self.obstacles:
            _BY_FIRST[id(self.obstacles[0])] = self

    @staticmethod
    def at_head_of(primitives: Sequence[Primitive]) -> "Scene | None":
        """The scene that these begin with, if there is one."""
        scene = _BY_FIRST.get(id(primitives[0])) if primitives else None
        return scene if scene and scene.obstacles == tuple(primitives[: len(scene)]) else None

    def primitives(self) -> Sequence[Primitive]:
        return self.obstacles

    def encode(self, request: dict[str, Any]) -> None:
        for obstacle in self.obstacles:
            obstacle.encode(request)

    def __iter__(self) -> Iterator[Primitive]:
        return iter(self.obstacles)

    def __len__(self) -> int:
        return len(self.obstacles)

    def __repr__(self) -> str:
        return f"Scene(<{len(self)} obstacles>)"


_BY_FIRST = WeakValueDictionary[int, Scene]()


def frozen(part: Primitive) -> Primitive:
    """A copy that later changes to the original leave alone."""
    other = copy(part)
    for name, value in vars(part).items():
        if isinstance(value, np.ndarray) and value.flags.writeable:
            setattr(other, name, own := value.copy())
            own.setflags(write=False)
    return other
