"""Task terms on one joint."""

import math
import reprlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from sure_reach.task.codec import mapping, sequence
from sure_reach.task.failure import RejectedError
from sure_reach.task.task import Task, Term
from sure_reach.task.values import MAX_MAGNITUDE, finite_number, number_within

COST_RANGE = (1e-3, 1e3)


@dataclass(frozen=True)
class JointCost(Term):
    """Moving this joint counts `cost` times as much as moving an ordinary one."""

    key = "joint_costs"
    joint: str
    cost: float

    def __post_init__(self) -> None:
        number_within(f"The cost of {self.joint}", self.cost, *COST_RANGE)

    def apply(self, task: Task) -> None:
        task.costs[task.index_of(self.joint)] = self.cost

    @classmethod
    def decode(cls, request: dict[str, Any]) -> list[Term]:
        return [cls(*item) for item in mapping(cls.key, request[cls.key]).items()]

    def encode(self, request: dict[str, Any]) -> None:
        request.setdefault(self.key, {})[self.joint] = float(self.cost)


@dataclass(frozen=True)
class LockedJoint(Term):
    """This joint stays where it is."""

    key = "locked_joints"
    joint: str

    def __post_init__(self) -> None:
        if not isinstance(self.joint, str):
            raise RejectedError(f"A lock needs a joint's name, not {reprlib.repr(self.joint)}.")

    def apply(self, task: Task) -> None:
        task.lock(self.joint)

    @classmethod
    def decode(cls, request: dict[str, Any]) -> list[Term]:
        return [cls(joint) for joint in sequence(cls.key, request[cls.key])]

    def encode(self, request: dict[str, Any]) -> None:
        request.setdefault(self.key, []).append(self.joint)


@dataclass(frozen=True)
class JointRange(Term):
    """This joint ends within a narrower range. If it starts outside, it goes no further out."""

    key = "joint_ranges"
    joint: str
    lower: float
    upper: float

    def __post_init__(self) -> None:
        what = f"The range of {self.joint}"
        if finite_number(what, self.lower) > finite_number(what, self.upper):
            raise RejectedError(f"{what} must go upwards, not {self.lower:g} to {self.upper:g}.")

    def apply(self, task: Task) -> None:
        task.narrow(self.joint, self.lower, self.upper)

    @classmethod
    def decode(cls, request: dict[str, Any]) -> list[Term]:
        ranges = mapping(cls.key, request[cls.key])
        for joint, ends in ranges.items():
            if len(sequence(f"The range of {joint}", ends)) != 2:
                raise RejectedError(f"The range of {joint} must be [lower, upper].")
        return [cls(joint, *ends) for joint, ends in ranges.items()]

    def encode(self, request: dict[str, Any]) -> None:
        """Two ranges of one joint both hold."""
        ranges = request.setdefault(self.key, {})
        lower, upper = ranges.get(self.joint, (-math.inf, math.inf))
        ranges[self.joint] = [max(lower, float(self.lower)), min(upper, float(self.upper))]


class JointSettings(NamedTuple):
    """All three, named like the controller's parameters."""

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
