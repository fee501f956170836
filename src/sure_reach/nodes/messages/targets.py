"""`target`, `target_pose` and `target_posture`."""

from collections import Counter
from typing import TypeAlias

from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from sure_reach.arm.description import Arm
from sure_reach.nodes.messages.basics import point_message, pose_message, stamp_message, xyz, xyzw
from sure_reach.nodes.messages.joints import joint_state_message, positions_of
from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import Target
from sure_reach.task.targets import HandTarget, PostureTarget

TargetMessage: TypeAlias = PointStamped | PoseStamped | JointState
TARGET_TOPICS = {PointStamped: "target", PoseStamped: "target_pose", JointState: "target_posture"}


def target_message(target: Target, arm: Arm, stamp: int = 0) -> TargetMessage:
    """`TARGET_TOPICS` has the topic for its type. `stamp` is in nanoseconds."""
    header = Header(stamp=stamp_message(stamp), frame_id=arm.root)
    if isinstance(target, PostureTarget):
        return joint_state_message(arm.joint_names, target.posture, header.stamp)
    if target.orientation is None:
        return PointStamped(header=header, point=point_message(target.position))
    return PoseStamped(header=header, pose=pose_message(target.position, target.orientation))


def target_of(message: TargetMessage, arm: Arm) -> Target:
    """In the message's own frame."""
    if isinstance(message, PointStamped):
        return HandTarget(xyz(message.point))
    if isinstance(message, PoseStamped):
        return HandTarget(xyz(message.pose.position), xyzw(message.pose.orientation))
    if not message.name and len(message.position) == len(arm.joints):
        return PostureTarget(list(message.position))
    positions = positions_of(message)
    if len(positions) < len(message.position) == len(message.name):
        twice = next(name for name, count in Counter(message.name).items() if count > 1)
        raise RejectedError(f"The posture names the joint {twice!r:.80} twice.")
    if missing := [name for name in arm.joint_names if name not in positions]:
        raise RejectedError(
            f"A posture needs a name and a position for each of {', '.join(arm.joint_names)}, "
            f"but {missing[0]} has none."
        )
    return PostureTarget([positions[name] for name in arm.joint_names])
