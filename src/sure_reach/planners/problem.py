"""What a search is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.collision.checker import HAIR, CollisionChecker
from sure_reach.geometry.collision.continuous_check import CLEAR, obstruction
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.ik import IK
from sure_reach.planners.goals import Choices
from sure_reach.planners.shortening import EFFORT, shortened
from sure_reach.task.regions import JointRegion
from sure_reach.task.task import Task


@dataclass(frozen=True, eq=False)
class Problem:
    """The start and all the goals are clear."""

    checker: CollisionChecker
    task: Task
    start: Floats
    goals: Choices
    room: float  # the clearance in metres to keep where that is possible
    seed: int
    counters: Ints  # of the collision checks so far, and the kernels' random state
    seconds: list[float]  # that each slice of RRT-Connect has taken
    activation: Any = None  # the networks', from an earlier plan with this target and these terms
    is_brief: bool = False  # there are other goals to try, so a search should give up soon

    @cached_property
    def bounds(self) -> Floats:
        """(2, joints), finite. A joint that starts outside its range goes no further out."""
        turn = np.where(self.task.arm.prismatic, np.inf, 2 * np.pi)
        lower = np.maximum(self.task.lower, self.start - turn)
        upper = np.minimum(self.task.upper, self.start + turn)
        ends = np.vstack([self.start, self.goals.postures])
        return np.array([np.minimum(lower, ends.min(axis=0)), np.maximum(upper, ends.max(axis=0))])

    @cached_property
    def world(self) -> World:
        """As strict as the start and the best goal allow."""
        world, ends = self.checker.world, [self.start, self.goals.postures[0]]
        hair = min(self.checker.clearance(ends, 4 * HAIR)) / 2
        return (
            self.checker.strict_world
            if hair >= HAIR
            else world._replace(margins=world.margins + hair)
        )

    @cached_property
    def ik(self) -> IK | None:
        """For a target with more than one posture."""
        region, task = self.goals.region, self.task
        if isinstance(region, JointRegion):
            return None
        return IK(self.checker.body, region, task.lower, task.upper, task.costs)

    def is_clear(self, world: World, a: Floats, b: Floats) -> bool:
        return obstruction(world, a, b, self.counters) == CLEAR

    def shortened(self, world: World, path: Floats, effort: int = EFFORT) -> Floats:
        return shortened(world, path, self.task.costs, self.counters, effort)


class Way(NamedTuple):
    """A clear path from the start to a posture that reaches the target."""

    path: Floats
    search: str  # the name of the search that found it
    activation: Any = None
    shortcuts: int = 0  # how many the pipeline tries; with none, it leaves the path as it is


Search = Callable[[Problem], Way | None]
