"""Two antagonistic muscles per joint, in the order positive, negative."""

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats

_TURN_GAIN = np.radians(2.25)  # the paper's g
_SLIDE_GAIN = 0.01


def muscle_names(arm: Arm) -> list[str]:
    return [f"{joint}/{side}" for joint in arm.joint_names for side in ("positive", "negative")]


def muscle_gains(arm: Arm) -> Floats:
    """How far one step of a fully active muscle moves each joint."""
    return np.where(arm.prismatic, _SLIDE_GAIN, _TURN_GAIN)


def step_of(activations: Floats, gains: Floats) -> Floats:
    """The change of posture that one motor command causes."""
    return gains * (activations[0::2] - activations[1::2])


def activations_for(step: Floats, gains: Floats) -> Floats:
    """The motor command for a step that is no longer than the gains."""
    share = step / gains
    return np.clip(np.column_stack([share, -share]).ravel(), 0.0, 1.0)
