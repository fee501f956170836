"""A list of task terms, resolved for one arm and one start."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats
from sure_reach.errors import SureReachError
from sure_reach.task.failure import RejectedError
from sure_reach.task.joint_terms import JointCost, JointRange, LockedJoint
from sure_reach.task.next_target import NextTarget
from sure_reach.task.obstacles import Obstacle

Term = Obstacle | JointCost | JointRange | LockedJoint | NextTarget

MAX_OBSTACLES = 10_000
_AT_THE_LOCK = 5e-3  # radians, for readings that jitter
_AT_THE_LOCK_METRES = 5e-4


@dataclass(frozen=True, eq=False)
class Task:
    """What a planner must respect. A step costs the length of `costs * step`."""

    lower: Floats  # the goal's bounds; for a locked joint, both are the start's position
    upper: Floats
    locked: Bools
    costs: Floats
    obstacles: tuple[Obstacle, ...]
    next_target: NextTarget | None
    restrictions: tuple[str, ...]  # the locks and ranges in words, for reasons
    conflict: str | None = None  # why the terms cannot all hold from this start

    @classmethod
    def of(cls, arm: Arm, start: Floats, terms: Iterable[Term] = ()) -> "Task":
        lower, upper = arm.lower.copy(), arm.upper.copy()
        locked, costs = np.zeros(len(lower), dtype=bool), np.ones(len(lower))
        obstacles, restrictions, next_target = [], [], None
        for term in terms:
            match term:
                case Obstacle():
                    obstacles.append(term)
                case NextTarget():
                    next_target = term
                case JointCost(joint, cost):
                    costs[_index_of(arm, joint)] = cost
                case LockedJoint(joint):
                    locked[_index_of(arm, joint)] = True
                    restrictions.append(f"the lock on {joint}")
                case JointRange():
                    _narrow(lower, upper, _index_of(arm, term.joint), term)
                    restrictions.append(f"the range of {term.joint}")
                case _:
                    raise RejectedError(f"{term!r:.80} is not a task term.")
        _check_obstacles(arm, len(obstacles))
        conflict = _lock_outside_range(arm, start, locked, lower, upper)
        lower[locked] = upper[locked] = start[locked]
        return cls(
            lower,
            upper,
            locked,
            costs,
            tuple(obstacles),
            next_target,
            tuple(restrictions),
            conflict,
        )


def lock_slack(arm: Arm) -> Floats:
    """How far from a position each locked joint may be, and still count as there."""
    return np.where(arm.prismatic, _AT_THE_LOCK_METRES, _AT_THE_LOCK)


def _index_of(arm: Arm, joint: str) -> int:
    try:
        return arm.joint_index(joint)
    except SureReachError as error:
        raise RejectedError(str(error)) from error


def _lock_outside_range(
    arm: Arm, start: Floats, locked: Bools, lower: Floats, upper: Floats
) -> str | None:
    if not locked.any():
        return None
    # A broken joint may rest a little past its limit, and only a narrower range objects to that.
    inside = start.clip(arm.lower, arm.upper)
    outside = locked & (np.abs(inside.clip(lower, upper) - inside) > lock_slack(arm))
    if not outside.any():
        return None
    at = outside.argmax()
    return (
        f"The lock on {arm.joint_names[at]} holds it at {start[at]:g}, "
        f"outside its range of {lower[at]:g} to {upper[at]:g}."
    )


def _narrow(lower: Floats, upper: Floats, index: int, term: JointRange) -> None:
    if term.lower > upper[index] or term.upper < lower[index]:
        raise RejectedError(
            f"The range {term.lower:g} to {term.upper:g} of {term.joint} lies outside "
            f"{lower[index]:g} to {upper[index]:g}, where that joint may go."
        )
    lower[index], upper[index] = max(lower[index], term.lower), min(upper[index], term.upper)


def _check_obstacles(arm: Arm, count: int) -> None:
    if count > MAX_OBSTACLES:
        raise RejectedError(f"There are {count} obstacles; the limit is {MAX_OBSTACLES}.")
    if count and arm.spheres is None:
        raise RejectedError(
            "This model was learned with --no-collisions, so it cannot avoid obstacles. "
            "Learn it again with its collision meshes."
        )
