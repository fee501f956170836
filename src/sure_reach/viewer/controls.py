"""What the arm's page can ask for, and what it is told of the joints."""

import math
from typing import NamedTuple, Protocol

from sure_reach.arrays import Floats
from sure_reach.task.joint_terms import JointCost, JointRange, LockedJoint
from sure_reach.task.obstacles import Obstacle
from sure_reach.task.task import Term
from sure_reach.task.values import MAX_MAGNITUDE

ObstacleKey = tuple[str, int]

COST_RANGE = (1e-3, 1e3)


class JointSettings(NamedTuple):
    """Named like the controller's parameters."""

    cost: float
    locked: bool
    lower: float
    upper: float

    def terms(self, joint: str) -> list[Term]:
        terms: list[Term] = [LockedJoint(joint)] if self.locked else []
        if self.cost != 1:
            terms.append(JointCost(joint, self.cost))
        if (self.lower, self.upper) != (-math.inf, math.inf):
            lower, upper = max(self.lower, -MAX_MAGNITUDE), min(self.upper, MAX_MAGNITUDE)
            terms.append(JointRange(joint, lower, upper))
        return terms


class Controls(Protocol):
    """These only ask. The page shows the outcome once the system reports it."""

    def send_target(self, position: Floats) -> None: ...

    def send_next_target(self, position: Floats) -> None: ...

    def withdraw_next_target(self) -> None: ...

    def place_obstacle(self, key: ObstacleKey, obstacle: Obstacle) -> None: ...

    def remove_obstacle(self, key: ObstacleKey) -> None: ...

    def set_joint(self, joint: str, setting: str, value: float | bool) -> None: ...
