"""Serves MoveIt's actions, services and topics, as the node `move_group`."""

import os
from importlib.util import find_spec

from sure_reach.errors import SureReachError
from sure_reach.nodes.base.parameters import MODEL, Parameter
from sure_reach.nodes.base.runtime import run

PARAMETERS = (
    MODEL,
    Parameter("arm_group", "arm", "The arm's group in the SRDF. Requests may use any other name."),
    Parameter("gripper_group", "gripper", "The gripper's group."),
    Parameter(
        "end_effector",
        "",
        "The link that is meant where a request names none. Empty means the model's tip.",
    ),
)


def main() -> int:
    if find_spec("moveit_msgs") is None:
        distribution = os.environ.get("ROS_DISTRO", "jazzy")
        raise SureReachError(
            "This needs the ROS package moveit_msgs: "
            f"run sudo apt install ros-{distribution}-moveit-msgs, and source ROS."
        )
    from sure_reach.nodes.moveit.node import MoveGroupNode

    return run(lambda: MoveGroupNode(PARAMETERS))
