"""The task term that says where the joints off the chain stand."""

from collections.abc import Mapping
from typing import Any

from sure_reach.arm.side_joints import robot_of, side_joints_of
from sure_reach.task.codec import mapping
from sure_reach.task.failure import RejectedError
from sure_reach.task.task import Task, Term
from sure_reach.task.values import finite_number

_PAST_A_LIMIT = 0.05  # of the travel, as a reading may be


class SideJoints(Term):
    """Positions at the start, by joint. One that is not given is taken to be anywhere."""

    key = "side_joints"

    def __init__(self, positions: Mapping[str, float]) -> None:
        self.positions = {
            joint: finite_number(f"The position of {joint}", position)
            for joint, position in mapping("The side joints", positions).items()
        }

    def apply(self, task: Task) -> None:
        joints, tree = side_joints_of(task.arm), robot_of(task.arm).joints
        for name, position in self.positions.items():
            if name in tree and tree[name].leader != name:  # a mimic goes by its leader
                continue
            if (joint := joints.get(name)) is None:
                known = ", ".join(joints) or "none"
                raise RejectedError(f"The arm has no side joint {name!r:.80}; it has {known}.")
            slack = _PAST_A_LIMIT * (joint.upper - joint.lower)
            if not joint.lower - slack <= position <= joint.upper + slack:
                raise RejectedError(
                    f"The side joint {name} is given at {position:g}, "
                    f"outside its limits of {joint.lower:g} to {joint.upper:g}."
                )
            task.side_joints[name] = position, position

    @classmethod
    def decode(cls, request: dict[str, Any]) -> list[Term]:
        return [cls(request[cls.key])]

    def encode(self, request: dict[str, Any]) -> None:
        request.setdefault(self.key, {}).update(self.positions)
