"""What the arm must respect just now."""

from dataclasses import dataclass

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.shapes.obstacle import Obstacle, Primitive
from sure_reach.task.task import Task, Term


@dataclass(frozen=True, eq=False)
class Scene:
    """The terms in force, with a checker for their obstacles."""

    terms: tuple[Term, ...]
    checker: CollisionChecker  # with the side joints and held objects as they are
    held: tuple[Primitive, ...] = ()  # in the hand's frame

    @property
    def obstacles(self) -> list[Primitive]:
        """In the root frame: the standing ones, the request's own, and those that were released."""
        return self.checker.obstacles

    @classmethod
    def of(cls, body: Body, posture: Floats, terms: tuple[Term, ...]) -> "Scene":
        """Raises if the terms do not fit the arm."""
        task = Task.of(body.arm, posture, terms)
        return cls(terms, CollisionChecker(body, task.obstacles))

    @property
    def other_terms(self) -> list[object]:
        """In a form that compares by value."""
        return [(type(at), at.fields()) for at in self.terms if not isinstance(at, Obstacle)]
