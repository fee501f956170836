"""One request, as the networks and the lattices both take it."""

from dataclasses import dataclass, replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.goals import Choices, ranked
from sure_reach.planners.windings import long_ways, periods_of
from sure_reach.task.task import Task


@dataclass(frozen=True, eq=False)
class Problem:
    """The start is clear, and the bounds are finite and include it and the goals."""

    checker: CollisionChecker
    task: Task
    start: Floats
    lower: Floats
    upper: Floats
    goals: Choices

    @classmethod
    def of(
        cls, checker: CollisionChecker, task: Task, start: Floats, choices: Choices
    ) -> "Problem":
        """The goals that lie the long way round a joint are added."""
        postures, surcharges = choices.postures, choices.surcharges
        others = long_ways(postures, start, periods_of(checker.body, choices.target), task)
        surcharges = np.append(surcharges, np.full(len(others), surcharges.max()))
        goals = ranked(choices.target, np.vstack([postures, others]), surcharges, start, task)
        furthest = np.where(checker.body.arm.prismatic, np.inf, 2 * np.pi)
        lower, upper = (
            np.maximum(task.lower, start - furthest),
            np.minimum(task.upper, start + furthest),
        )
        ends = np.vstack([start, goals.postures])
        lower, upper = np.minimum(lower, ends.min(axis=0)), np.maximum(upper, ends.max(axis=0))
        return cls(checker, task, start, lower, upper, goals)

    def towards(self, end: Floats) -> "Problem":
        """With this one goal."""
        goals = ranked(self.goals.target, end[None], np.zeros(1), self.start, self.task)
        return replace(self, goals=goals)
