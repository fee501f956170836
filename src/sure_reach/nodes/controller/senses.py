"""What the arm, its drive and its tracker tell the controller."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import JointState

from sure_reach.arm.description import Arm
from sure_reach.control.loop import ReachLoop
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.controller.roll_call import RollCall
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, xyz
from sure_reach.nodes.messages.joints import PostureReader
from sure_reach.nodes.messages.statuses import drive_status_of


class Senses:
    """Input counts as new when it is taken here, since its sender's clock may be anywhere.

    The tracker's samples go on with their stamps, by which the loop tells their age.
    """

    def __init__(
        self, node: BaseNode, arm: Arm, frames: Frames, loop: ReachLoop, roll_call: RollCall
    ) -> None:
        self._node, self._arm, self._frames = node, arm, frames
        self._loop, self._roll_call = loop, roll_call
        self.postures = PostureReader(arm.joint_names)
        self._has_posture = self._has_drive = False
        self._joint_states = Inbox(node, JointState, "joint_states", qos.SENSOR)
        self._hand_positions = Inbox(node, PointStamped, "hand_position", qos.SENSOR)
        self._drive_statuses = Inbox(node, DiagnosticStatus, "drive_status", qos.SENSOR)

    @property
    def awaited(self) -> str | None:
        """What has never come, in words."""
        if not self._has_posture:
            return f"joint_states with {', '.join(self.postures.missing)}"
        return None if self._has_drive else "drive_status from arm_simulation or hardware_bridge"

    def listen(self, now: float) -> None:
        if (posture := self.postures.read(self._joint_states.take())) is not None:
            self._has_posture = True
            self._loop.observe(now, posture)
        for inbox, observe in (
            (self._drive_statuses, self._observe_drive),
            (self._hand_positions, self._observe_hand),
        ):
            for message in inbox.take():
                try:
                    observe(now, message)
                except SureReachError as error:
                    self._node.complain(f"{inbox.subscription.topic_name} is ignored. {error}")

    def _observe_drive(self, now: float, message: DiagnosticStatus) -> None:
        status = drive_status_of(message, self._arm)
        self._has_drive = True
        self._roll_call.hear_drive(now, status.instance, status.drive.halts)
        self._loop.observe_drive(now, status.drive)

    def _observe_hand(self, now: float, message: PointStamped) -> None:
        position = np.array(xyz(message.point))
        if np.isfinite(position).all():  # trackers send NaN for a lost marker
            position = self._frames.position_in_root(position, message.header)
            stamps = (message.header.stamp, self.postures.stamp)
            stamp, joints_stamp = (nanoseconds_of(stamp) / BILLION for stamp in stamps)
            self._loop.observe_hand(now, position, stamp, joints_stamp)
