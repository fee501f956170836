"""The task term for what the hand holds from the start."""

import reprlib
from collections.abc import Iterable
from typing import Any

from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Obstacle, primitives_of
from sure_reach.task.task import Task, Term


class Held(Term):
    """Obstacles that are placed in the hand's frame, and move with it, such as a tool."""

    key = "held"

    def __init__(self, obstacles: Obstacle | Iterable[Obstacle]) -> None:
        given = list(obstacles) if isinstance(obstacles, Iterable) else [obstacles]
        if not all(isinstance(item, Obstacle) for item in given):
            raise RejectedError(f"Only obstacles can be held, not {reprlib.repr(obstacles):.80}.")
        self.obstacles = primitives_of(given)

    def apply(self, task: Task) -> None:
        task.held = (*task.held, *self.obstacles)

    @classmethod
    def decode(cls, request: dict[str, Any]) -> list[Term]:
        return [cls(Obstacle.decode({Obstacle.key: request[cls.key]}))]

    def encode(self, request: dict[str, Any]) -> None:
        request.setdefault(self.key, []).extend(part.fields() for part in self.obstacles)
