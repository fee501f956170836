"""How fast the setpoint may move."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.muscles import muscle_gains
from sure_reach.arrays import Floats
from sure_reach.control.signals import Drive, Settings


@dataclass(frozen=True, eq=False)
class MotionLimits:
    """The strictest of the URDF's, the user's and the drive's limits."""

    speeds: Floats
    accelerations: Floats
    hand_speed: float
    offset: Floats | None = None  # of the setpoint, at which a bridge measures the hand's speed

    @classmethod
    def of(cls, arm: Arm, settings: Settings, drive: Drive) -> "MotionLimits":
        scales = arm.joint_scales
        speeds = scales * min(settings.max_joint_speed, drive.max_joint_speed)
        accelerations = scales * min(settings.max_joint_acceleration, drive.max_joint_acceleration)
        one_full_step_a_cycle = muscle_gains(arm) / settings.period
        return cls(
            np.min([speeds, arm.max_speeds, one_full_step_a_cycle], axis=0),
            np.minimum(accelerations, arm.max_accelerations),
            min(settings.max_hand_speed, drive.max_hand_speed),
        )
