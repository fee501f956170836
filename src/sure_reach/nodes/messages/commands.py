"""`motor_commands`."""

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from sure_reach.arm.description import Arm
from sure_reach.arm.muscles import muscle_names
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError


def command_message(arm: Arm, activations: Floats, stamp: Time) -> JointState:
    return JointState(
        header=Header(stamp=stamp), name=muscle_names(arm), effort=activations.tolist()
    )


def activations_of(message: JointState, arm: Arm) -> Floats:
    """(2 * joints,). A muscle that the message leaves out rests."""
    muscles = muscle_names(arm)
    if len(message.name) != len(message.effort):
        raise SureReachError("A motor command needs one effort for each name.")
    given = dict(zip(message.name, message.effort, strict=True))
    for name, activation in given.items():
        if name not in muscles:
            raise SureReachError(
                f"The arm has no muscle {name!r:.80}; its muscles are {', '.join(muscles)}."
            )
        if not 0 <= activation <= 1:
            raise SureReachError(f"The activation of {name} must be from 0 to 1, not {activation}.")
    return np.array([given.get(name, 0.0) for name in muscles])
