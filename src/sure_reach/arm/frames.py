"""What the URDF says about frames that are not on the chain."""

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats


def fixed_frames(arm: Arm) -> dict[str, Floats]:
    """The poses of the links that are rigidly fixed to the root, the root included."""
    return {
        link.name: link.pose_in_segment for link in arm.links if link.segment == 0 and link.rigid
    }
