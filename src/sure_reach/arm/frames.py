"""What the URDF says about frames and joints that are not on the chain."""

from xml.etree import ElementTree

from sure_reach.arm.description import Arm
from sure_reach.arm.robot import Robot
from sure_reach.arrays import Floats


def fixed_frames(arm: Arm) -> dict[str, Floats]:
    """The poses of the links that are rigidly fixed to the root, the root included."""
    return {
        link.name: link.pose_in_segment for link in arm.links if link.segment == 0 and link.rigid
    }


def side_joint_positions(arm: Arm) -> dict[str, float]:
    """Where each moving joint off the chain rests, as `Link.pose_in_segment` assumes."""
    robot = Robot(ElementTree.fromstring(arm.urdf))
    return {
        name: robot.rest_position(joint)
        for name, joint in robot.joints.items()
        if joint.moves and name not in arm.joint_names
    }
