"""`target`, `target_pose` and `target_posture`."""

from collections import Counter
from typing import Any

from geometry_msgs.msg import PointStamped, PoseStamped
from std_msgs.msg import Header

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.messages.basics import point_message, stamp_message, xyz, xyzw
from sure_reach.nodes.messages.joints import positions_of
from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import Target
from sure_reach.task.targets import HandTarget, PostureTarget


def point_target_message(position: Floats, stamp: int) -> PointStamped:
    header = Header(stamp=stamp_message(stamp))
    return PointStamped(header=header, point=point_message(position))


def bare_target_of(message: Any, arm: Arm, frames: Frames) -> Target:
    if isinstance(message, PointStamped):
        return frames.in_root(HandTarget(xyz(message.point)), message.header)
    if isinstance(message, PoseStamped):
        target = HandTarget(xyz(message.pose.position), xyzw(message.pose.orientation))
        return frames.in_root(target, message.header)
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
