"""The standing task terms."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.shapes.obstacle import Obstacle
from sure_reach.task.task import Task, Term


@dataclass(frozen=True, eq=False)
class Surroundings:
    terms: tuple[Term, ...]
    checker: CollisionChecker

    @classmethod
    def of(cls, body: Body, terms: Iterable[Term]) -> "Surroundings":
        """Raises if the terms do not fit the arm."""
        terms = tuple(terms)
        task = Task.of(body.arm, np.zeros(len(body.arm.joints)), terms)
        return cls(terms, CollisionChecker(body, task.obstacles))

    def differs_beyond_obstacles(self, other: "Surroundings") -> bool:
        own, others = (
            {term for term in side.terms if not isinstance(term, Obstacle)}
            for side in (self, other)
        )
        return own != others
