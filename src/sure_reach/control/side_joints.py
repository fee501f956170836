"""The joints that a target's posture names beside the arm's own, such as a gripper's."""

import math
from collections.abc import Mapping
from xml.etree import ElementTree

from sure_reach.arm.description import Arm
from sure_reach.arm.robot import Robot
from sure_reach.task.failure import RejectedError

_SAME_ANGLE = 0.01  # radians, for readings that jitter
_SAME = 0.001  # metres, or the unit of a joint that the URDF lacks


class SideJoints:
    """Nothing here moves them, so a target may name one only where `joint_states` has it."""

    def __init__(self, arm: Arm) -> None:
        self._own = arm.joint_names
        joints = Robot(ElementTree.fromstring(arm.urdf)).joints
        self._turning = {name for name, joint in joints.items() if joint.kind != "prismatic"}
        self._positions: dict[str, float] = {}

    def observe(self, positions: Mapping[str, float]) -> None:
        self._positions.update(positions)

    def check(self, target: Mapping[str, float]) -> None:
        for name, wanted in target.items():
            if name in self._own or math.isnan(wanted):  # drivers send NaN for what they lack
                continue
            position = self._positions.get(name, math.nan)
            if not abs(wanted - position) <= (_SAME_ANGLE if name in self._turning else _SAME):
                where = "is not in joint_states" if math.isnan(position) else f"is at {position:g}"
                raise RejectedError(
                    f"The joint {name!r:.80} {where}, and would not be moved to {wanted:g}: only "
                    f"{', '.join(self._own)} are. Leave it out of the posture."
                )
