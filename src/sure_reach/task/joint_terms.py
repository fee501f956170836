"""Task terms on one joint."""

from dataclasses import dataclass

from sure_reach.task.failure import RejectedError
from sure_reach.task.values import finite_number


@dataclass(frozen=True)
class JointCost:
    """Moving this joint counts `cost` times as much as moving an ordinary one."""

    joint: str
    cost: float

    def __post_init__(self) -> None:
        if not 1e-3 <= finite_number(f"The cost of {self.joint}", self.cost) <= 1e3:
            raise RejectedError(
                f"The cost of {self.joint} must be from 0.001 to 1000, not {self.cost:g}."
            )


@dataclass(frozen=True)
class LockedJoint:
    """This joint stays where it is."""

    joint: str


@dataclass(frozen=True)
class JointRange:
    """This joint ends within a narrower range. If it starts outside, it goes no further out."""

    joint: str
    lower: float
    upper: float

    def __post_init__(self) -> None:
        what = f"The range of {self.joint}"
        if finite_number(what, self.lower) > finite_number(what, self.upper):
            raise RejectedError(f"{what} must go upwards, not {self.lower:g} to {self.upper:g}.")
