"""What the two planners share."""

from dataclasses import dataclass
from typing import Protocol

from sure_reach.arrays import Floats
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import Target
from sure_reach.task.task import Task

TIME_LIMIT = 2.0  # seconds of search before a target counts as blocked


@dataclass(frozen=True, eq=False)
class Plan:
    """A way to a target.

    The path, (waypoints, joints), begins exactly at the start and runs straight between
    waypoints. All of it is clear, and its end reaches the target on the body model.
    """

    path: Floats
    goals: PostureSet  # the set as the task refined and weighted it
    error: float  # metres from the end's hand to the target, as where a planar arm wobbles


class Planner(Protocol):
    """A posture memory and a motor controller. The same arguments give the same result."""

    def recall(self, target: Target, seed: int = 0) -> PostureSet:
        """The posture memory. Raises `UnreachableError` or `RejectedError`."""

    def plan(self, start: Floats, goals: PostureSet, task: Task, seed: int = 0) -> Plan:
        """The motor controller. Raises a `ReachError` that names what is in the way."""
